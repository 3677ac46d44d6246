"""Each exporter, on every preset, is bound to its vendor's node and to no other."""

from cdk8s_gpu import AmdExporter, DcgmExporter, Monitoring, NodePool
from tests.support.applying import PROMETHEUS_OPERATOR, apply, stand_in_crd
from tests.support.catalogue import PRESETS
from tests.support.exporters import exporter
from tests.support.rendering import render

TAINT = "dedicated=ml:NoSchedule"
NFD = {"nvidia": "feature.node.kubernetes.io/pci-10de.present", "amd": "feature.node.kubernetes.io/amd-gpu"}
GOOGLE = [stand_in_crd("monitoring.googleapis.com", kind) for kind in ("ClusterPodMonitoring", "ClusterRules")]


def test_each_is_bound_to_its_vendors_nodes(control_plane):
    plane, objects, expected = control_plane, {}, []
    plane.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", {"metadata": {"name": "nvidia"}, "handler": "nvidia"})
    apply(plane, [*PROMETHEUS_OPERATOR, *({**crd, "spec": {**crd["spec"], "scope": "Cluster"}} for crd in GOOGLE)])
    for preset, platform in PRESETS.items():
        cluster = preset.lower().replace("_", "-")
        monitoring = Monitoring(stack="google" if preset == "GKE" else "prometheus-operator")
        pools = [NodePool("any", taints=[TAINT])]
        for vendor, settings in (("nvidia", DcgmExporter()), ("amd", AmdExporter())):
            name, marks = f"{cluster}-{vendor}", [match for match in platform.gpu_nodes if match.vendor == vendor]
            mark = {match.key: next(iter(match.values), "any") for match in marks[:1]} or {NFD[vendor]: "true"}
            own = exporter(settings, name=name, node_selector={"cluster": cluster}, monitoring=monitoring)
            rendered = render(own, platform=platform, node_pools=pools)
            objects |= {repr(obj): obj for obj in rendered if obj["kind"] != "RuntimeClass"}
            plane.add_node(name, labels={"cluster": cluster, **mark}, taints=[TAINT, *platform.gpu_taints])
            expected.append((name, name))
        plane.add_node(f"{cluster}-cpu", labels={"cluster": cluster})
    managed = {"kubernetes.azure.com/accelerator": "nvidia", "kubernetes.azure.com/dcgm-exporter": "enabled"}
    plane.add_node("aks-managed", labels={"cluster": "aks", **managed})
    apply(plane, list(objects.values()))

    def bound():
        pods = plane.request("GET", "/api/v1/pods")["items"]
        found = [(pod["metadata"]["ownerReferences"][0]["name"], pod["spec"].get("nodeName")) for pod in pods]
        return len(found) >= len(expected) and all(node for _, node in found) and sorted(found)

    assert plane.wait_for(bound, "every pod to be bound") == sorted(expected)
