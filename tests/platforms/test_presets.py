"""What follows from a platform's facts."""

import ast
import re

import pytest

from apps import eks_mixed, k3s, talos
from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscovery,
    GpuHealthDaemonSet,
    GpuHealthProps,
    NodeMatch,
    NodePool,
    NvidiaPlugin,
    Platform,
    platforms,
)
from tests.support.catalogue import DEFAULTS, PRESETS
from tests.support.rendering import render, render_app
from tests.support.tools import ROOT

MINE = Platform(
    driver=DriverLayout(root="/home/kubernetes/bin/nvidia", libraries="lib64", binaries="bin"),
    gpu_nodes=[NodeMatch("cloud.google.com/gke-accelerator")],
    gpu_taints=["nvidia.com/gpu=present:NoSchedule"],
    host_ports=[20256, 20257],
    optional_host_ports=[5555],
    own_device_plugin=True,
    own_device_plugin_off_label="gke-no-default-nvidia-gpu-device-plugin=true",
    own_device_plugin_ids="device-name",
    own_metrics_exporter=True,
    control_plane_visible=False,
    priority_quota=True,
    preinstalled_driver="usually",
)
STACK = (FeatureDiscovery, (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(mps=2))), GpuHealthDaemonSet)


def pods(objects, *kinds):
    return {name: objects.pod(name) for name in objects.names(*kinds or ("DaemonSet", "Deployment"))}


@pytest.mark.parametrize("agent", DEFAULTS)
def test_a_users_platform_renders_the_same_bytes_as_the_preset(agent):
    facts = {"namespace": "gpu", "waive": dict.fromkeys(("second-plugin", "wrong-node"), "Only the bytes matter.")}
    mine, preset = (render(DEFAULTS[agent], platform=each, **facts).text for each in (MINE, platforms.GKE))
    assert mine == preset


# The default preset, lists that hold for all platforms alike, keys of a pool's labels and taints, and a fact that
# follows from a platform's fields.
NEUTRAL = {"GENERIC", "is_unspecified", "PRESETS", "POOL_LABELS", "EKSCTL_POOL_LABEL", "READINESS_TAINTS"}
NEUTRAL |= {"OwnExporter", "own_exporter", "PROVIDERS"}


def questions_about_the_platform(source):
    """The code that names a preset other than the default one, or compares a platform's name."""
    names = {each.name for each in PRESETS.values()}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            asks = re.match(r"platforms\.(?!GENERIC)[A-Z]", ast.unparse(node))
        elif isinstance(node, ast.ImportFrom):
            asks = (node.module or "").startswith("cdk8s_gpu.platforms") and {a.name for a in node.names} - NEUTRAL
        elif isinstance(node, ast.Compare):
            code = ast.unparse(node)
            is_about_a_container = "container" in code  # NVIDIA's operator has one with the name of a preset.
            asks = "platform.name" in code or (any(repr(name) in code for name in names) and not is_about_a_container)
        else:
            asks = False
        if asks:
            yield ast.unparse(node)


@pytest.mark.parametrize("folder", ["agents", "cdk", "render", "output"])
def test_no_construct_asks_which_platform_it_is_on(folder):
    files = list((ROOT / "constructs/cdk8s_gpu" / folder).rglob("*.py"))
    assert files
    assert [f"{file}: {code}" for file in files for code in questions_about_the_platform(file.read_text())] == []


def test_analysis_names_no_preset():
    files = list((ROOT / "constructs/cdk8s_gpu/analysis").rglob("*.py"))
    assert files
    questions = [code for file in files for code in questions_about_the_platform(file.read_text())]
    # It does read the facts of platforms and of instance types, which are in modules of their own.
    assert [code for code in questions if not re.match(r"from cdk8s_gpu\.platforms(\.| import )_", code)] == []


@pytest.mark.parametrize(
    "source", ["p is platforms.GKE", "from cdk8s_gpu.platforms import EKS", "platform.name in known", "name == 'talos'"]
)
def test_each_way_of_asking_is_seen(source):
    assert list(questions_about_the_platform(source))


def test_a_pools_taint_is_declared_once_and_every_agent_for_that_pool_tolerates_it():
    agents = (*STACK, DEFAULTS["amd-plugin"], DEFAULTS["neuron-plugin"])
    pool = NodePool("ml", accelerator="nvidia", taints=["dedicated=ml:NoSchedule"])
    before, after = pods(render(*agents), "DaemonSet"), pods(render(*agents, node_pools=[pool]), "DaemonSet")
    assert len(after) == 7
    for name, pod in after.items():
        added = {"key": "dedicated", "operator": "Exists", "effect": "NoSchedule"}
        is_for_the_pool = not name.startswith(("amd", "neuron"))
        assert pod["tolerations"] == [*before[name]["tolerations"], *([added] if is_for_the_pool else [])]


def test_on_k3s_the_pods_that_load_nvml_get_the_runtime_class_and_no_others():
    objects = render(*STACK, DEFAULTS["amd-plugin"], DEFAULTS["neuron-plugin"], platform=platforms.K3S)
    classes = {name: pod["runtimeClassName"] for name, pod in pods(objects).items() if "runtimeClassName" in pod}
    assert classes == {name: "nvidia" for name in pods(objects) if name.startswith(("gcm", "nvidia"))}
    assert len(classes) == 4
    assert objects.all("RuntimeClass") == render_app(k3s).all("RuntimeClass") == []


def test_talos_gets_a_runtime_class_a_privileged_namespace_and_no_driver_mount():
    objects = render_app(talos)
    assert objects.one("RuntimeClass", "nvidia")["handler"] == "nvidia"
    assert objects.one("Namespace")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "privileged"
    paths = [
        each.get("hostPath", {}).get("path", "") for pod in pods(objects).values() for each in pod.get("volumes", ())
    ]
    assert not [each for each in paths if each.startswith("/usr/local")]
    assert "LD_LIBRARY_PATH" not in objects.text


def test_gke_gets_one_quota_large_enough_for_any_cluster():
    quota = render(FeatureDiscovery, GpuHealthDaemonSet, platform=platforms.GKE, namespace="gpu").one("ResourceQuota")
    (scope,) = quota["spec"]["scopeSelector"]["matchExpressions"]
    assert (quota["metadata"]["namespace"], quota["spec"]["hard"]) == ("gpu", {"pods": "1G"})
    assert (scope["scopeName"], scope["operator"]) == ("PriorityClass", "In")
    assert "system-node-critical" in scope["values"]


@pytest.mark.parametrize(
    ("props", "facts"),
    [
        ({}, {"platform": platforms.GKE}),
        ({}, {"namespace": "gpu"}),
        ({"priority_class_name": "mine"}, {"platform": platforms.GKE, "namespace": "gpu"}),
    ],
)
def test_no_quota_is_rendered_where_none_is_needed(props, facts):
    assert render((GpuHealthDaemonSet, GpuHealthProps(**props)), **facts).all("ResourceQuota") == []


def test_on_openshift_each_node_agent_may_use_the_scc():
    objects = render(GpuHealthDaemonSet, DEFAULTS["amd-plugin"], platform=platforms.OPENSHIFT)
    (rule,) = objects.one("Role")["rules"]
    assert (rule["resources"], rule["resourceNames"], rule["verbs"]) == (
        ["securitycontextconstraints"],
        ["privileged"],
        ["use"],
    )
    bound = {each["subjects"][0]["name"] for each in objects.all("RoleBinding")}
    assert bound == {pod["serviceAccountName"] for pod in pods(objects).values()}
    assert len(bound) == 2


@pytest.mark.parametrize("namespace", ["kube-system", "default"])
def test_a_built_in_namespace_is_never_rendered(namespace):
    assert render(GpuHealthDaemonSet, namespace=namespace).all("Namespace") == []


def test_a_namespace_that_is_managed_elsewhere_is_not_rendered():
    assert render(GpuHealthDaemonSet, namespace="gpu", create_namespace=False).all("Namespace") == []


@pytest.mark.parametrize("preset", PRESETS)
def test_the_health_agent_and_its_engine_avoid_the_platforms_ports(preset):
    platform = PRESETS[preset]
    objects = render(GpuHealthDaemonSet, platform=platform)
    engine = int(re.search(r"nv-hostengine .* -p (\d+)", objects.text)[1])
    taken = {*platform.host_ports, *platform.optional_host_ports}
    assert not {objects.container()["ports"][0]["containerPort"], engine} & taken


@pytest.mark.parametrize(
    ("construct", "platform", "message"),
    [
        (DevicePlugin, platforms.EKS_BOTTLEROCKET, r"\[second-plugin\]"),
        (DevicePlugin, platforms.GPU_OPERATOR, r"\[second-plugin\]"),
        (FeatureDiscovery, platforms.OPENSHIFT, "runs its own Node Feature Discovery"),
    ],
)
def test_what_the_platform_already_runs_is_refused(construct, platform, message):
    with pytest.raises(ConfigError, match=message):
        render(construct, platform=platform)


def test_a_construct_can_serve_a_pool_that_differs_from_its_cluster():
    def special(scope, id):
        GpuHealthDaemonSet(scope, id, GpuHealthProps(name="b", node_selector={"pool": "b"}), platform=platforms.TALOS)

    objects = render((GpuHealthDaemonSet, GpuHealthProps(name="a", node_selector={"pool": "a"})), special)
    assert [objects.pod(name).get("runtimeClassName") for name in "ab"] == [None, "nvidia"]
    assert objects.names("RuntimeClass") == ["nvidia"]


def test_a_mixed_cluster_has_one_feature_discovery():
    assert [name for name in render_app(eks_mixed).names("DaemonSet") if "feature" in name] == [
        "node-feature-discovery-worker"
    ]
