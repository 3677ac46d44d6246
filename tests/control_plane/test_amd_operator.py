"""AMD's operator on a control plane that shows worker nodes only, as a managed cluster does."""

import itertools
import re

import pytest

from apps import amd_managed
from cdk8s_gpu import AmdGpuOperator, AmdGpuOperatorProps, GpuApp, GpuCluster, WorkloadProps
from tests.support.applying import CERT_MANAGER, apply, wait_for_crds

NAMESPACE = "kube-amd-gpu"
COMPONENTS = {
    "controller": "controller-manager",
    "kmm_controller": "kmm-controller",
    "kmm_webhook": "kmm-webhook-server",
}
ROLES = [
    {"matchExpressions": [{"key": f"node-role.kubernetes.io/{role}", "operator": "Exists"}]}
    for role in ("control-plane", "master")
]
OLD_AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": ROLES}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    outdir = tmp_path_factory.mktemp("dist")
    app = GpuApp(outdir)
    amd_managed.build(app)
    app.synth()
    return outdir / "amd-managed"


@pytest.fixture(scope="module")
def first_apply(control_plane, folder):
    """What kubectl said to each stage, applied once to a cluster that had only its nodes and cert-manager's CRDs."""
    control_plane.add_node("system-0")
    control_plane.add_node("mi300x-0", taints=["amd.com/gpu=present:NoSchedule"])
    apply(control_plane, CERT_MANAGER)
    first, *rest = map(str, sorted(folder.glob("*/")))
    result = control_plane.kubectl("apply", "--server-side", "-f", first, check=False)
    wait_for_crds(control_plane)
    return [result, *(control_plane.kubectl("apply", "-f", each, check=False) for each in rest)]


def scheduling(plane, namespace, count):
    """From each Deployment to what the scheduler made of its pods: their nodes, or why they have none."""

    def decided():
        pods = plane.request("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]
        return len(pods) == count and all(each["status"].get("conditions") for each in pods) and pods

    result = {}
    for pod in plane.wait_for(decided, f"the scheduler to see {count} pods"):
        outcome = pod["spec"].get("nodeName") or pod["status"]["conditions"][0]["message"]
        result.setdefault(pod["metadata"]["labels"]["app.kubernetes.io/name"], []).append(outcome)
    return result


def test_the_stages_apply_at_the_first_attempt_with_no_warning_and_no_job(control_plane, folder, first_apply):
    assert [(each.returncode, each.stderr) for each in first_apply] == [(0, "")] * 3
    created = [line for each in first_apply for line in each.stdout.splitlines()]
    assert len(created) == len(list(folder.glob("*/*.yaml")))
    assert "deviceconfig.amd.com/default created" in created
    assert control_plane.request("GET", "/apis/batch/v1/jobs")["items"] == []


@pytest.mark.usefixtures("first_apply")
def test_all_three_deployments_are_bound_to_a_worker(control_plane):
    assert scheduling(control_plane, NAMESPACE, 4) == {
        "amd-gpu-operator-controller-manager": ["system-0"],
        "amd-gpu-operator-kmm-controller": ["system-0"],
        "amd-gpu-operator-kmm-webhook-server": ["system-0"] * 2,
    }


@pytest.mark.usefixtures("first_apply")
@pytest.mark.parametrize("prop", [None, *COMPONENTS])
def test_only_a_component_that_requires_a_control_plane_node_stays_unbound(control_plane, prop, tmp_path):
    name = (prop or "preferred").replace("_", "-")
    app = GpuApp(tmp_path)
    own = {prop: WorkloadProps(affinity=OLD_AFFINITY)} if prop else {}
    AmdGpuOperator(GpuCluster(app, "test", namespace=name), "amd", AmdGpuOperatorProps(name=name, crds=False, **own))
    app.synth()
    # Not the bindings and webhooks, some of which would replace those of the first installation.
    kinds = ("namespace", "serviceaccount", "deployment")
    files = itertools.chain.from_iterable(tmp_path.glob(f"test/*/{kind}_*.yaml") for kind in kinds)
    control_plane.kubectl("apply", "-f", "-", input="".join(each.read_text() for each in files))

    outcomes = scheduling(control_plane, name, 3)
    for each, suffix in COMPONENTS.items():
        (outcome,) = outcomes[f"{name}-{suffix}"]
        assert "didn't match Pod's node affinity" in outcome if each == prop else outcome == "system-0"


@pytest.mark.usefixtures("first_apply")
def test_the_diff_is_empty_after_applying_although_the_schema_adds_defaults(control_plane, folder):
    live = control_plane.request("GET", f"/apis/amd.com/v1alpha1/namespaces/{NAMESPACE}/deviceconfigs/default")
    assert live["spec"]["driver"] == {"enable": False, "driverType": "container"}
    result = control_plane.kubectl("diff", "-R", "-f", str(folder), check=False)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.usefixtures("first_apply")
def test_the_diff_shows_a_changed_custom_resource(control_plane, folder):
    (file,) = folder.glob("*/deviceconfig*.yaml")
    changed = re.sub(r"(device-metrics-exporter):[\w.]+", r"\1:v9", file.read_text())
    result = control_plane.kubectl("diff", "-f", "-", input=changed, check=False)
    assert result.returncode == 1
    assert "+    image: docker.io/rocm/device-metrics-exporter:v9" in result.stdout


@pytest.mark.usefixtures("first_apply")
@pytest.mark.parametrize(
    ("account", "action", "answer"),
    [
        ("controller-manager", "create daemonsets.apps", "yes"),
        ("controller-manager", "patch deviceconfigs.amd.com --subresource=status", "yes"),
        ("controller-manager", "update leases.coordination.k8s.io", "yes"),
        ("kmm-controller", "create nodemodulesconfigs.kmm.sigs.x-k8s.io", "yes"),
        ("node-labeller", "update nodes", "yes"),
        ("kmm-device-plugin", "get nodes", "no"),
    ],
)
def test_the_accounts_may_do_what_they_need(control_plane, account, action, answer):
    user = f"system:serviceaccount:{NAMESPACE}:amd-gpu-operator-{account}"
    result = control_plane.kubectl("auth", "can-i", *action.split(), "--as", user, "-n", NAMESPACE, check=False)
    assert result.stdout.strip() == answer
