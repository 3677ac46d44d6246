"""Small manifests and nodes for the tests of placement, the checks and `cdk8s-gpu check`."""

import copy
import json

import yaml
from click.testing import CliRunner

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.analysis.checks import ClusterView, check_cluster
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import node_from_pool
from cdk8s_gpu.analysis.nodes.listed import node_from_object
from cdk8s_gpu.cli import main
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.taints import parse_taint

NFD = "feature.node.kubernetes.io/"
NVIDIA_LABEL = f"{NFD}pci-10de.present"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
NVIDIA_IMAGE = "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"
GCM_IMAGE = "ghcr.io/facebookresearch/gcm-npd:dcgm4"
ANY_TAINT = [{"operator": "Exists"}]


def resource(api_version, kind, name, namespace="kube-system", **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def daemon_set(name="agent", image="example.com/agent:1", *, namespace="kube-system", container=None, **pod):
    """A DaemonSet that no check objects to. Keywords are fields of its pod."""
    spec = {"priorityClassName": "system-node-critical", **pod}
    spec.setdefault("containers", [{"name": "main", "image": image, **(container or {})}])
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return copy.deepcopy(resource("apps/v1", "DaemonSet", name, namespace, spec=body))


def deployment(*args, **kwargs):
    return {**daemon_set(*args, **kwargs), "kind": "Deployment"}


def config_map(name, data, namespace="kube-system"):
    return resource("v1", "ConfigMap", name, namespace, data=data)


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def container_of(workload):
    return pod_of(workload)["containers"][0]


def mount(workload, map_name, path, **options):
    pod_of(workload).setdefault("volumes", []).append({"name": map_name, "configMap": {"name": map_name}})
    container_of(workload).setdefault("volumeMounts", []).append({"name": map_name, "mountPath": path, **options})
    return workload


def expression(key, operator="In", *values):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def required(*terms):
    """Node affinity. Each term is one expression, or a list of them."""
    listed = [{"matchExpressions": each if isinstance(each, list) else [each]} for each in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def nvidia(name="plugin", program="nvidia-device-plugin", **pod):
    """One of NVIDIA's agents, selecting on NFD's vendor label."""
    pod = {"nodeSelector": {NVIDIA_LABEL: "true"}, "tolerations": ANY_TAINT, **pod}
    return daemon_set(name, NVIDIA_IMAGE, container={"command": [program]}, **pod)


def gcm(*args, name="health", **pod):
    container = {"command": ["/usr/local/bin/node-problem-detector"], "args": list(args)}
    return daemon_set(name, GCM_IMAGE, container=container, **{"hostNetwork": True, **pod})


def nfd(component="worker", version="v0.19.0", container=None, **pod):
    make = daemon_set if component == "worker" else deployment
    image = f"registry.k8s.io/nfd/node-feature-discovery:{version}"
    return make(f"nfd-{component}", image, container={"command": [f"nfd-{component}"], **(container or {})}, **pod)


def nfd_with_config(config, **pod):
    text = config if isinstance(config, str) else yaml.safe_dump(config)
    worker = mount(nfd(**pod), "worker-conf", "/etc/kubernetes/node-feature-discovery")
    return [worker, config_map("worker-conf", {"nfd-worker.conf": text})]


def pci_rule(label=NVIDIA_LABEL, **attributes):
    attributes = attributes or {"vendor": ["10de"]}
    expressions = {name: {"op": "In", "value": values} for name, values in attributes.items()}
    features = [{"feature": "pci.device", "matchExpressions": expressions}]
    rule = {"name": "gpu", "labels": {label: "true"}, "matchFeatures": features}
    name = label.rpartition("/")[2].replace("_", "-")
    return resource("nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule", name, None, spec={"rules": [rule]})


def node(name, labels=None, taints=(), resources=None, **info):
    """A node as kubectl prints it. Keywords are fields of `nodeInfo`."""
    own = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "kubernetes.io/hostname": name}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {**own, **(labels or {})}},
        "spec": {"taints": [parse_taint(each)._asdict() for each in taints]},
        "status": {"allocatable": {"cpu": "8", **(resources or {})}, "nodeInfo": info},
    }


def gpu_node(name="gpu-1", labels=None, taints=(), **info):
    return node(name, {INSTANCE_TYPE: "p5.48xlarge", **(labels or {})}, taints, **info)


def cpu_node(name="cpu-1", labels=None, taints=(), **info):
    return node(name, {INSTANCE_TYPE: "m6i.large", **(labels or {})}, taints, **info)


def cluster(manifests, nodes=(), platform=None, **facts):
    """`nodes` are pools, or nodes as kubectl prints them."""
    made = [node_from_pool(n, platform) if isinstance(n, NodePool) else node_from_object(n, platform) for n in nodes]
    return ClusterView(Inventory(manifests, known_agents()), made, platform, **facts)


def findings(check, *args, **kwargs):
    """The findings of one check, or of all for None."""
    return [
        each for each in check_cluster(cluster(*args, **kwargs), known_agents().checks) if check in (None, each.check)
    ]


def placed(*args, **kwargs):
    """From each DaemonSet's name to its nodes."""
    return {key.partition("/")[2]: names for key, names in cluster(*args, **kwargs).placement.node_names().items()}


def write_yaml(path, objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(objects, explicit_start=True, sort_keys=False))
    return path


def write_nodes(path, nodes):
    path.write_text(json.dumps({"apiVersion": "v1", "items": nodes, "kind": "List"}, indent=4))
    return path


def run(*args, **options):
    return CliRunner().invoke(main, [str(each) for each in args], catch_exceptions=False, **options)


def run_json(*args, **options):
    result = run("check", *args, "--format", "json", **options)
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def the_finding(check, *args, **kwargs):
    """The only finding of a check."""
    (finding,) = findings(check, *args, **kwargs)
    return finding


def sharing(agent, strategy):
    """One of NVIDIA's agents and its config. `strategy` is `mps` or `timeSlicing`."""
    name = f"{agent['metadata']['name']}-config"
    container_of(mount(agent, name, "/config"))["env"] = env(CONFIG_FILE="/config/config.yaml")
    config = {"sharing": {strategy: {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}}
    return [agent, config_map(name, {"config.yaml": yaml.safe_dump(config)})]
