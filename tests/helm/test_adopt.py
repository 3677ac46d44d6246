"""Adopting keeps what cannot be changed in place."""

import copy
import json

import pytest
import yaml
from click.testing import CliRunner

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    AmdPlugin,
    ConfigError,
    DeviceConfig,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    GkePlugin,
    GpuHealthDaemonSet,
    GpuHealthProps,
    HyperPodAgent,
    NeuronPlugin,
    NvidiaPlugin,
    WorkloadProps,
    helm,
)
from cdk8s_gpu.cli import main
from tests.support.helm import constructs_of
from tests.support.rendering import Objects, render
from tests.support.tools import upstream

ANY_NFD = "registry.k8s.io/nfd/node-feature-discovery:v0.19.0"


def live(name, image="mirror.example/renamed:1", kind="DaemonSet", namespace="live", labels=None, **container):
    labels = labels or {"release": "old", "part": name}
    pod = {"serviceAccountName": "old", "containers": [{"name": "main", "image": image, **container}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def nvidia(name="old-plugin", **keywords):
    return live(name, command=["nvidia-device-plugin"], **keywords)


NFD = [
    live("w", ANY_NFD, command=["nfd-worker"]),
    live("m", ANY_NFD, "Deployment", command=["nfd-master"]),
    live("g", ANY_NFD, "Deployment", command=["nfd-gc"]),
]
AMD = [
    live("op", kind="Deployment", args=["--config=controller_manager_config.yaml"]),
    live("amd-kmm-controller", kind="Deployment", args=["--config=controller_config.yaml"]),
    live("amd-kmm-webhook-server", kind="Deployment", args=["--config=controller_config.yaml", "--enable-module"]),
]
NVIDIA = [nvidia(), live("gfd", command=["gpu-feature-discovery"]), live("mps", command=["mps-control-daemon"])]


@pytest.fixture
def adopt(write):
    return lambda props, objects: helm.adopt(props, write(yaml.safe_dump_all(objects)))


def identities(objects, namespace=None):
    return {
        (each["kind"], each["metadata"].get("namespace", namespace), each["metadata"]["name"]): each["spec"]["selector"]
        for each in objects
        if each and each["kind"] in ("DaemonSet", "Deployment")
    }


@pytest.mark.parametrize(
    ("construct", "props", "objects"),
    [
        (FeatureDiscovery, FeatureDiscoveryProps(), NFD),
        (AmdGpuOperator, AmdGpuOperatorProps(), AMD),
        (DevicePlugin, DevicePluginProps(), NVIDIA),
        (DevicePlugin, DevicePluginProps(plugin=GkePlugin()), [live("a", "gcr.io/gke/nvidia-gpu-device-plugin:1")]),
        (DevicePlugin, DevicePluginProps(plugin=NeuronPlugin()), [live("a", "ecr.example/neuron-device-plugin:1")]),
        (
            DevicePlugin,
            DevicePluginProps(plugin=AmdPlugin()),
            [live("a", "rocm/k8s-device-plugin:1.31.0.9"), live("b", "rocm/k8s-device-plugin:labeller-1.31.0.9")],
        ),
        (GpuHealthDaemonSet, GpuHealthProps(), [live("a", "ghcr.io/facebookresearch/gcm-npd:dcgm4")]),
    ],
)
def test_every_live_workload_keeps_its_name_namespace_and_selector(adopt, construct, props, objects):
    adopted = adopt(props, objects)
    rendered = render((construct, adopted), namespace="elsewhere")
    assert identities(rendered) == identities(objects)
    assert rendered.all("CustomResourceDefinition") == []
    assert adopt(adopted, objects) == adopted


def test_diff_says_recreate_without_adopting_and_restarts_with_it(write):
    manifest = write(nvidia("nvidia-device-plugin", namespace="kube-system"))

    def effects(props):
        ours = write(render((DevicePlugin, props)).text)
        done = CliRunner().invoke(main, ["diff", str(manifest), str(ours), "--format", "json"])
        return done.exit_code, [each["effect"] for each in json.loads(done.stdout)["changes"]]

    assert effects(DevicePluginProps()) == (1, ["recreate"])
    assert effects(helm.adopt(DevicePluginProps(), manifest)) == (0, ["restarts"])


def test_the_other_props_stay(adopt):
    props = FeatureDiscoveryProps(crds=True, master=WorkloadProps(replicas=2), gc_interval="2h")
    adopted = adopt(props, NFD)
    assert (adopted.crds, adopted.master.replicas, adopted.gc_interval) == (True, 2, "2h")


def test_overlapping_selectors_are_kept_with_a_warning(adopt, capsys):
    objects = [nvidia(labels={"app": "one"}), live("gfd", command=["gpu-feature-discovery"], labels={"app": "one"})]
    adopted = adopt(DevicePluginProps(), objects)
    assert "warning: the selectors of old-plugin, gfd overlap" in capsys.readouterr().err
    assert identities(render((DevicePlugin, adopted))) == identities(objects)
    capsys.readouterr()
    adopt(DevicePluginProps(), NVIDIA)
    adopt(DevicePluginProps(waive={"selector-overlap": "adopted"}), objects)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("labels", [{}, {"matchLabels": {"release": "old"}}])
def test_a_selector_with_expressions_is_kept_exactly(adopt, labels):
    plugin = nvidia()
    plugin["spec"]["selector"] = {**labels, "matchExpressions": [{"key": "part", "operator": "Exists"}]}
    props = DevicePluginProps(patch={"spec": {"minReadySeconds": 5}})
    spec = render((DevicePlugin, adopt(props, [plugin]))).workload()["spec"]
    assert (spec["selector"], spec["minReadySeconds"]) == (plugin["spec"]["selector"], 5)
    assert spec["template"]["metadata"]["labels"]["part"] == "old-plugin"


def test_an_idle_mps_daemon_stays_idle(adopt):
    objects = render((DevicePlugin, adopt(DevicePluginProps(), NVIDIA)))
    assert objects.pod("mps")["nodeSelector"] == {"nvidia.com/mps.capable": "true"}


def test_a_companion_that_the_props_turn_off_is_left_with_a_warning(adopt, capsys):
    adopted = adopt(DevicePluginProps(plugin=NvidiaPlugin(gpu_feature_discovery=False)), NVIDIA)
    assert adopted.plugin.gpu_feature_discovery is False
    assert "DaemonSet live/gfd is not adopted" in capsys.readouterr().err


def test_a_missing_namespace_comes_from_a_binding_or_is_asked_for(adopt, capsys):
    subjects = [{"kind": "ServiceAccount", "name": "old", "namespace": "bound"}]
    binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "b"}}
    assert adopt(DevicePluginProps(), [nvidia(namespace=None), {**binding, "subjects": subjects}]).namespace == "bound"
    assert adopt(DevicePluginProps(namespace="mine"), [nvidia(namespace=None)]).namespace == "mine"
    assert capsys.readouterr().err == ""
    adopt(DevicePluginProps(), [nvidia(namespace=None)])
    assert "does not say which namespace" in capsys.readouterr().err


def test_hyperpod_with_no_region_keeps_the_live_image(adopt):
    image = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/hyperpod-health-monitoring-agent:7"
    objects = [live("gpu", image), live("trn", image, env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}])]
    adopted = adopt(GpuHealthProps(agent=HyperPodAgent(accelerator="neuron")), objects)
    assert (adopted.name, adopted.image) == ("trn", image)


def test_another_version_of_nfd_gets_a_warning(adopt, capsys):
    adopt(FeatureDiscoveryProps(version="v0.15.4"), NFD)
    assert "it runs NFD v0.19, and the props are for v0.15.4" in capsys.readouterr().err


@pytest.mark.parametrize(("tag", "warned"), [("v1.0.0", True), ("v1.5.1", False)])
def test_another_version_of_amds_operator_gets_a_warning(adopt, capsys, tag, warned):
    release = copy.deepcopy(AMD)
    release[0]["spec"]["template"]["spec"]["containers"][0]["image"] = f"docker.io/rocm/gpu-operator:{tag}"
    adopt(AmdGpuOperatorProps(), release)
    assert ("another release of the operator" in capsys.readouterr().err) == warned


def test_kmms_service_keeps_its_name_and_an_unlisted_device_config_is_left_alone(adopt):
    objects = render((AmdGpuOperator, adopt(AmdGpuOperatorProps(), AMD)))
    service = objects.one("Service", "amd-kmm-webhook-service")
    assert service["spec"]["selector"] == AMD[2]["spec"]["selector"]["matchLabels"]
    assert objects.all("DeviceConfig") == []
    assert adopt(AmdGpuOperatorProps(device_config=DeviceConfig(name="mine")), AMD).device_config.name == "mine"


def test_name_chooses_among_several(adopt):
    objects = [nvidia("a"), nvidia("b")]
    assert adopt(DevicePluginProps(name="b"), objects).selector_labels["part"] == "b"
    with pytest.raises(ConfigError, match=r"several workloads run the NVIDIA plugin: .*Set `name`"):
        adopt(DevicePluginProps(), objects)


@pytest.mark.parametrize(
    ("props", "objects", "message"),
    [
        (DevicePluginProps(), NFD, r"no workload runs the NVIDIA plugin. It holds DaemonSet live/w \(NFD worker\)"),
        (DevicePluginProps(), [], "there are no Kubernetes objects"),
        (DevicePluginProps(), [{**nvidia(), "spec": {**nvidia()["spec"], "selector": {}}}], "has no selector"),
        (DevicePluginProps(), [nvidia(namespace="other"), NVIDIA[1]], "in the namespaces live and other"),
        (None, NFD, "Give one construct's props"),
        ((GpuHealthProps(),), NFD, r"values.health\[0\]"),
    ],
)
def test_what_cannot_be_adopted_is_refused(adopt, props, objects, message):
    with pytest.raises(ConfigError, match=message):
        adopt(props, objects)


@pytest.mark.parametrize(
    ("output", "chart", "version", "values", "namespace"),
    [
        ("nvidia-device-plugin-0.20.0", "nvidia-device-plugin", "0.20.0", "gfd: {enabled: true}", None),
        ("node-feature-discovery-0.15.4", "node-feature-discovery", "0.15.4", "", None),
        ("node-feature-discovery-0.19.0", "node-feature-discovery", None, "", None),
        ("hyperpod-health-monitoring-agent", "health-monitoring-agent", None, "", None),
        ("amd-gpu-operator-1.0.0", "amd-gpu-operator", "1.0.0", "", "kube-amd-gpu"),
        ("amd-gpu-operator-1.5.1", "amd-gpu-operator", None, "", "kube-amd-gpu"),
    ],
)
def test_upstreams_releases_keep_their_workloads_and_images(read, output, chart, version, values, namespace):
    path, result = upstream(f"helm-output/{output}.yaml"), read(chart, values, version=version)
    ours = render(*((construct, helm.adopt(props, path)) for construct, props in constructs_of(result)))
    theirs = Objects(yaml.safe_dump_all(filter(None, yaml.safe_load_all(path.read_text()))))
    assert identities(ours) == identities(theirs, namespace)
    for name in ours.names("DaemonSet", "Deployment"):
        assert ours.container(name)["image"] == theirs.container(name)["image"]
