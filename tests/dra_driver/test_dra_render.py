"""What DraDriver renders, and what it refuses."""

import pytest

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DraDriver,
    DraDriverProps,
    DriverLayout,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    Images,
    NodePool,
    WorkloadProps,
    platforms,
)
from tests.support.pods import containers, env_of, host_mounts, rights
from tests.support.rendering import named, render

PLUGIN, CONTROLLER = "dra-driver-nvidia-gpu-kubelet-plugin", "dra-driver-nvidia-gpu-controller"


def dra(**props):
    return DraDriver, DraDriverProps(**props)


def test_a_device_plugin_on_the_same_nodes_is_an_error():
    with pytest.raises(ConfigError, match=r"\[second-plugin\]"):
        render(DraDriver, DevicePlugin)


def test_a_device_plugin_on_another_pool_or_beside_compute_domains_alone_is_fine():
    pools = [NodePool(name, accelerator="nvidia", labels={"pool": name}) for name in "ab"]
    plugin = DevicePlugin, DevicePluginProps(node_selector={"pool": "b"})
    assert PLUGIN in render(FeatureDiscovery, dra(node_selector={"pool": "a"}), plugin, node_pools=pools).names(
        "DaemonSet"
    )
    alone = render(dra(gpus=False, compute_domains=True), DevicePlugin)
    assert [container["name"] for container in alone.pod(PLUGIN)["containers"]] == ["compute-domains"]
    assert "gpu.nvidia.com" not in alone.names("DeviceClass")


def test_a_pool_with_neither_is_uncovered():
    pools = [NodePool(name, accelerator="nvidia", labels={"pool": name}) for name in "ab"]
    with pytest.raises(ConfigError, match="No NVIDIA device plugin runs on pool b"):
        render(FeatureDiscovery, dra(node_selector={"pool": "a"}), node_pools=pools)


@pytest.mark.parametrize(
    ("facts", "props", "mapped", "warned"),
    [
        ({"kubernetes": "1.34"}, {}, False, True),
        ({"kubernetes": "1.35"}, {"extended_resource": False}, False, False),
        ({"kubernetes": "1.34"}, {"extended_resource": True}, True, False),
        ({"kubernetes": "1.36"}, {}, True, False),
        ({"kubernetes": "1.36"}, {"extended_resource": False}, False, False),
        ({}, {}, False, True),
    ],
)
def test_the_extended_resource_is_mapped_only_where_it_is_served_or_asked_for(facts, props, mapped, warned, capsys):
    spec = render(dra(**props), **facts).one("DeviceClass", "gpu.nvidia.com")["spec"]
    assert spec.get("extendedResourceName") == ("nvidia.com/gpu" if mapped else None)
    said = capsys.readouterr().err
    assert ("stay Pending" in said) if warned else not said


@pytest.mark.parametrize(("kubernetes", "offer"), [("1.34", "stays Pending)"), ("1.36", "through DRA)")])
def test_the_report_promises_the_extended_resource_only_where_it_is_mapped(tmp_path, kubernetes, offer):
    app, pool = GpuApp(tmp_path), NodePool("gpus", labels={"nvidia.com/gpu.present": "true"}, gpu_count=8)
    DraDriver(GpuCluster(app, "lab", kubernetes=kubernetes, node_pools=[pool]), "dra")
    app.synth()
    assert offer in (tmp_path / "lab/PLACEMENT.md").read_text()


def test_a_cluster_that_does_not_serve_the_api_is_refused():
    with pytest.raises(ConfigError, match=r"needs Kubernetes 1\.34.* has 1\.33"):
        render(DraDriver, kubernetes="1.33", platform=platforms.EKS)


@pytest.mark.parametrize(
    "props", [{"name": "mine"}, {"patch": {"spec": {"template": {"spec": {"serviceAccountName": "mine"}}}}}]
)
def test_the_policy_names_the_account_that_the_pod_uses(props):
    objects = render(dra(**props), namespace="gpu", waive={"missing-reference": "The account is made elsewhere."})
    (condition,) = objects.one("ValidatingAdmissionPolicy")["spec"]["matchConditions"]
    assert objects.pod()["serviceAccountName"] == "mine"
    assert condition["expression"].endswith("== 'system:serviceaccount:gpu:mine'")


def test_gke_gets_its_quota_its_driver_root_and_only_nodes_without_its_plugin():
    objects = render(DraDriver, platform=platforms.GKE, namespace="gpu")
    assert objects.one("ResourceQuota")["metadata"]["namespace"] == "gpu"
    assert (
        objects.env()["NVIDIA_DRIVER_ROOT"]
        == host_mounts(objects.pod())["/driver-root"]
        == "/home/kubernetes/bin/nvidia"
    )
    assert objects.pod()["nodeSelector"] == {"gke-no-default-nvidia-gpu-device-plugin": "true"}


def test_the_kubelets_directories_move_with_its_root_and_no_runtime_class_is_asked_for():
    objects = render(DraDriver, platform=platforms.K0S)
    for variable, folder in (("REGISTRAR", "plugins_registry"), ("PLUGINS", "plugins")):
        path = objects.env()[f"KUBELET_{variable}_DIRECTORY_PATH"]
        assert host_mounts(objects.pod())[path] == path == f"/var/lib/k0s/kubelet/{folder}"
    assert "runtimeClassName" not in objects.pod()


def test_a_driver_that_is_mounted_later_is_seen():
    pod = render(dra(driver=DriverLayout("/run/nvidia/driver"))).pod()
    (waiting,) = pod["initContainers"]
    assert host_mounts(pod, waiting) == {"/driver-root-parent": "/run/nvidia"}
    assert waiting["volumeMounts"][0]["mountPropagation"] == "HostToContainer"


def test_a_driver_that_it_would_never_find_is_reported(capsys):
    with pytest.raises(ConfigError, match=r"does not look for libnvidia-ml\.so\.1 in /usr/lib"):
        render(dra(driver=DriverLayout(libraries="usr/lib")))
    render(DraDriver, platform=platforms.TALOS, kubernetes="1.36")
    assert "init container waits for ever" in capsys.readouterr().err


def test_compute_domains_are_absent_unless_asked_for():
    objects = render(DraDriver)
    assert [container["name"] for container in objects.pod()["containers"]] == ["gpus"]
    assert not objects.all("Deployment", "CustomResourceDefinition")
    assert objects.names("DeviceClass") == ["gpu.nvidia.com", "mig.nvidia.com"]


def test_on_a_managed_cluster_the_controller_needs_no_control_plane_and_the_plugin_tolerates_the_pool(capsys):
    pools = [NodePool("system", accelerator=False), NodePool("ml", accelerator="nvidia", taints=["team=ml:NoSchedule"])]
    objects = render(
        FeatureDiscovery, dra(compute_domains=True), platform=platforms.EKS, node_pools=pools, kubernetes="1.36"
    )
    assert "affinity" not in objects.pod(CONTROLLER)
    assert "team" in [toleration["key"] for toleration in objects.pod(PLUGIN)["tolerations"]]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("props", [{}, {"image": "example.com/dra:v0.5.1"}])
def test_the_image_that_it_starts_is_its_own_also_from_a_mirror(props):
    objects = render(
        dra(compute_domains=True, **props), images=Images(registry="mirror.example", pull_secrets=["a", "b"])
    )
    images = {container["image"] for name in (PLUGIN, CONTROLLER) for container in containers(objects.pod(name))}
    assert images == {objects.env(PLUGIN)["IMAGE_NAME"]} == {objects.env(CONTROLLER)["IMAGE_NAME"]}
    assert images.pop().startswith("mirror.example/")
    assert objects.env(CONTROLLER)["CD_DAEMON_IMAGE_PULL_SECRET_NAMES"] == "a,b"


def test_gates_reach_every_program_and_mps_brings_its_rights():
    objects = render(dra(compute_domains=True, feature_gates={"TimeSlicingSettings": False, "MPSSupport": True}))
    for container in (*objects.pod(PLUGIN)["containers"], objects.container(CONTROLLER)):
        assert env_of(container)["FEATURE_GATES"] == "MPSSupport=true,TimeSlicingSettings=false"
    assert ("namespace", "apps/deployments", "create") in rights(objects, PLUGIN) - rights(render(DraDriver), PLUGIN)


def test_a_gate_that_the_release_lacks_is_an_error_and_a_later_release_may_have_it():
    with pytest.raises(ConfigError, match="Did you mean 'MPSSupport'"):
        render(dra(feature_gates={"MpsSupport": True}))
    later = render(dra(feature_gates={"Later": True}, image="example.com/dra:v0.9.0"))
    assert later.env(PLUGIN)["FEATURE_GATES"] == "Later=true"


def test_its_mps_pods_get_the_pull_secrets_from_the_release_that_passes_them_on():
    images = Images(pull_secrets=["a", "b"])
    assert render(dra(), images=images).env()["IMAGE_PULL_SECRETS"] == "a,b"
    assert "IMAGE_PULL_SECRETS" not in render(dra(image="example.com/dra:v0.4.1"), images=images).env()


def test_several_controllers_elect_a_leader():
    objects = render(dra(compute_domains=True, controller=WorkloadProps(replicas=2)))
    assert objects.env(CONTROLLER)["LEADER_ELECTION_ENABLED"] == "true"


def test_two_drivers_share_the_classes_and_one_controller():
    first = dra(compute_domains=True, node_selector={"pool": "a"})
    objects = render(first, dra(name="other", compute_domains=True, controller=False, node_selector={"pool": "b"}))
    assert len(objects.all("DeviceClass")) == 4
    assert objects.names("Deployment") == [CONTROLLER]


def test_on_openshift_the_plugin_is_privileged_and_the_daemons_only_root():
    objects = render(dra(gpus=False, compute_domains=True), platform=platforms.OPENSHIFT)
    for account, scc in ((PLUGIN, "privileged"), ("compute-domain-daemon-service-account", "anyuid")):
        used = [name for _, name, verb in rights(objects, account) if verb == "use"]
        assert used == [f"security.openshift.io/securitycontextconstraints/{scc}"]


def test_monitoring_scrapes_the_port_that_is_served():
    objects = render(dra(monitoring=True))
    port = objects.one("PodMonitor")["spec"]["podMetricsEndpoints"][0]["port"]
    assert objects.env()["HTTP_ENDPOINT"] == f":{named(objects.container()['ports'], port)['containerPort']}"


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"gpus": False}, "nothing to run"),
        ({"controller": WorkloadProps()}, "no effect without compute_domains"),
        ({"gpus": False, "compute_domains": True, "extended_resource": True}, "no effect with gpus=False"),
        ({"feature_gates": {"A=true,B": True}, "image": "example.com/dra:1"}, "a gate's name"),
        ({"feature_gates": {"PassthroughSupport": True}}, "not rendered"),
        ({"feature_gates": {"DynamicMIG": True, "MPSSupport": True}}, "DynamicMIG rules out MPSSupport"),
        ({"feature_gates": {"IMEXDaemonsWithDNSNames": False}}, "ComputeDomainCliques needs IMEXDaemons"),
    ],
)
def test_props_that_cannot_work_are_refused(props, message):
    with pytest.raises(ConfigError, match=message):
        DraDriverProps(**props)
