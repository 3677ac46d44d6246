"""What NvidiaPlugin renders."""

import pytest
import yaml

from cdk8s_gpu import (
    ConfigError,
    DevicePlugin,
    DevicePluginProps,
    DriverLayout,
    FeatureDiscovery,
    GpuApp,
    GpuCluster,
    NodePool,
    NvidiaConfig,
    NvidiaPlugin,
    Sharing,
    WorkloadProps,
    platforms,
)
from tests.support.pods import containers, env_of, host_mounts, required_terms, rights
from tests.support.rendering import named, render

PLUGIN = "nvidia-device-plugin"
GFD = f"{PLUGIN}-gpu-feature-discovery"
MPS = f"{PLUGIN}-mps-control-daemon"
NFD = "feature.node.kubernetes.io/"
UNPRIVILEGED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
SYS_ADMIN = {"capabilities": {"add": ["SYS_ADMIN"]}}
PRIVILEGED = {"privileged": True}
CONFIGS = {"sliced": NvidiaConfig(time_slicing=4), "mig": NvidiaConfig(mig_strategy="mixed")}
MOUNTED = DriverLayout("/opt/nvidia")


def plugin(props=None, **settings):
    return DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(**settings), **props or {})


def config_files(objects):
    return {name: yaml.safe_load(text) for name, text in objects.one("ConfigMap", f"{PLUGIN}-configs")["data"].items()}


def test_the_default_is_one_daemon_set_with_one_host_path_and_no_token():
    objects = render(DevicePlugin)
    assert [each["kind"] for each in objects] == ["DaemonSet"]
    pod = objects.pod(PLUGIN)
    assert host_mounts(pod) == {"/var/lib/kubelet/device-plugins": "/var/lib/kubelet/device-plugins"}
    assert pod["automountServiceAccountToken"] is False
    assert pod["priorityClassName"] == "system-node-critical"
    assert objects.env() == {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}


@pytest.mark.parametrize("label", ["pci-10de.present", "pci-0300_10de.present", "pci-0302_10de.present"])
def test_any_one_of_nfds_spellings_selects_a_node(label):
    assert {f"{NFD}{label}": ["true"]} in required_terms(render(DevicePlugin).pod())


def test_the_platforms_own_label_selects_a_node():
    pod = render(DevicePlugin, platform=platforms.AKS).pod()
    assert {"kubernetes.azure.com/accelerator": ["nvidia"]} in required_terms(pod)


@pytest.mark.parametrize("settings", [{}, {"time_slicing": 4}, {"configs": {"sliced": CONFIGS["sliced"]}}])
def test_without_mps_there_is_no_mps_daemon_and_no_privilege(settings):
    objects = render(plugin(**settings))
    assert objects.names("DaemonSet") == [PLUGIN]
    assert "mps" not in objects.text.lower()
    assert all(each["securityContext"] == UNPRIVILEGED for each in containers(objects.pod()))


def test_every_container_of_every_mode_requests_resources():
    objects = render(plugin(configs={**CONFIGS, "shared": NvidiaConfig(mps=2)}))
    everyone = [each for name in (PLUGIN, GFD, MPS) for each in containers(objects.pod(name))]
    assert len(everyone) == 10
    assert all(each["resources"]["requests"].keys() == {"cpu", "memory"} for each in everyone)


@pytest.mark.parametrize(
    ("settings", "context"),
    [
        ({"mig_strategy": "none"}, UNPRIVILEGED),
        ({"mps": 2}, UNPRIVILEGED),
        ({"device_list_strategy": "cdi-cri"}, UNPRIVILEGED),
        ({"config_map": "own", "mig_strategy": "none", "device_list_strategy": "envvar"}, UNPRIVILEGED),
        ({"mig_strategy": "single"}, SYS_ADMIN),
        ({"device_list_strategy": ["envvar", "volume-mounts"]}, SYS_ADMIN),
        ({"configs": CONFIGS}, SYS_ADMIN),
        ({"config_map": "own"}, SYS_ADMIN),
        ({"pass_device_specs": True, "mig_strategy": "mixed"}, PRIVILEGED),
        ({"configs": {"pinned": NvidiaConfig(pass_device_specs=True)}}, PRIVILEGED),
    ],
)
def test_each_mode_gets_the_least_privilege_that_it_needs(settings, context):
    assert render(plugin(**settings)).container(PLUGIN)["securityContext"] == context


SETTINGS = [
    ({"mig_strategy": "mixed"}, "MIG_STRATEGY=mixed", "flags: {migStrategy: mixed}"),
    ({"fail_on_init_error": False}, "FAIL_ON_INIT_ERROR=false", "flags: {failOnInitError: false}"),
    ({"gdrcopy": True}, "GDRCOPY_ENABLED=true", "flags: {gdrcopyEnabled: true}"),
    ({"gds": True}, "GDS_ENABLED=true", "flags: {gdsEnabled: true}"),
    ({"mofed": True}, "MOFED_ENABLED=true", "flags: {mofedEnabled: true}"),
    ({"pass_device_specs": True}, "PASS_DEVICE_SPECS=true", "flags: {plugin: {passDeviceSpecs: true}}"),
    ({"device_id_strategy": "index"}, "DEVICE_ID_STRATEGY=index", "flags: {plugin: {deviceIDStrategy: index}}"),
    (
        {"device_discovery_strategy": "tegra"},
        "DEVICE_DISCOVERY_STRATEGY=tegra",
        "flags: {deviceDiscoveryStrategy: tegra}",
    ),
    (
        {"device_list_strategy": ["envvar", "cdi-annotations"], "cdi_annotation_prefix": "x.io/"},
        "DEVICE_LIST_STRATEGY=envvar,cdi-annotations CDI_ANNOTATION_PREFIX=x.io/",
        "flags: {plugin: {deviceListStrategy: [envvar, cdi-annotations], cdiAnnotationPrefix: x.io/}}",
    ),
    (
        {"device_list_strategy": "cdi-cri", "cdi_hook_path": "/opt/ctk"},
        "DEVICE_LIST_STRATEGY=cdi-cri NVIDIA_CDI_HOOK_PATH=/opt/ctk",
        "flags: {plugin: {deviceListStrategy: [cdi-cri], nvidiaCTKPath: /opt/ctk}}",
    ),
    (
        {"mig_strategy": "single", "allocation_policy": "packed"},
        "MIG_STRATEGY=single SHARED_DEVICES_ALLOCATION_POLICY=packed",
        "flags: {migStrategy: single, plugin: {sharedDevicesAllocationPolicy: packed}}",
    ),
    (
        {"imex_channel": True, "imex_required": True},
        "IMEX_CHANNEL_IDS=0 IMEX_REQUIRED=true",
        "imex: {channelIDs: [0], required: true}",
    ),
    ({"imex_channel": False}, "", "imex: {channelIDs: []}"),
]


@pytest.mark.parametrize(("settings", "variables", "file"), SETTINGS, ids=["+".join(each[0]) for each in SETTINGS])
def test_a_setting_is_an_env_variable_for_all_nodes_and_a_key_in_a_named_config(settings, variables, file):
    usual = ("NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_MIG_MONITOR_DEVICES")
    env = render(plugin(**settings)).env()
    assert {f"{name}={value}" for name, value in env.items() if name not in usual} == set(variables.split())
    objects = render(plugin(configs={"pool": NvidiaConfig(**settings)}))
    assert config_files(objects)["pool"] == {"version": "v1", **yaml.safe_load(file)}


def test_every_setting_has_a_test():
    tested = {name for settings, *_ in SETTINGS for name in settings}
    assert NvidiaConfig.model_fields.keys() - tested == {"time_slicing", "mps"}


def test_mig_devices_are_monitored_only_under_a_mig_strategy():
    assert render(plugin(mig_strategy="single")).env()["NVIDIA_MIG_MONITOR_DEVICES"] == "all"
    assert "NVIDIA_MIG_MONITOR_DEVICES" not in render(plugin(mig_strategy="none")).env()


def test_time_slicing_on_all_nodes_is_one_mounted_file_with_no_sidecar_or_account():
    objects = render(plugin(time_slicing=4))
    sharing = {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}
    assert config_files(objects) == {"config.yaml": {"version": "v1", "sharing": sharing}}
    assert objects.env()["CONFIG_FILE"] == "/config/config.yaml"
    assert named(objects.container()["volumeMounts"], "config")["mountPath"] == "/config"
    assert len(containers(objects.pod())) == 1
    assert not objects.all("ServiceAccount")


def test_sharing_takes_a_number_for_each_resource_and_upstreams_options():
    sharing = Sharing({"gpu": 2, "nvidia.com/mig-1g.5gb": 3}, rename_by_default=True)
    objects = render(plugin(mig_strategy="mixed", time_slicing=sharing.replace(fail_requests_greater_than_one=False)))
    assert config_files(objects)["config.yaml"]["sharing"]["timeSlicing"] == {
        "renameByDefault": True,
        "failRequestsGreaterThanOne": False,
        "resources": [{"name": "nvidia.com/gpu", "replicas": 2}, {"name": "nvidia.com/mig-1g.5gb", "replicas": 3}],
    }


def test_a_change_of_time_slicing_restarts_the_pods_that_read_it_and_no_others():
    def templates(count):
        changed = plugin({"node_selector": {"pool": "a"}}, time_slicing=count, gpu_feature_discovery=True)
        other = plugin({"node_selector": {"pool": "b"}, "name": "other"}, time_slicing=8)
        objects = render(FeatureDiscovery, changed, other)
        return {each["metadata"]["name"]: each["spec"]["template"] for each in objects.all("DaemonSet", "Deployment")}

    before, after = templates(8), templates(4)
    assert len(before) == 6
    assert {name for name in before if before[name] != after[name]} == {PLUGIN, GFD}


def test_mps_brings_its_daemon_and_the_labeller_that_the_daemon_waits_for():
    objects = render(plugin(mps=8, mps_root="/run/mps/"))
    assert objects.names("DaemonSet") == [PLUGIN, GFD, MPS]
    assert config_files(objects)["config.yaml"]["sharing"] == {
        "mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 8}]}
    }
    daemon = objects.pod(MPS)
    assert daemon["nodeSelector"] == {"nvidia.com/mps.capable": "true"}
    assert daemon["hostPID"] is True
    assert daemon["initContainers"][0]["volumeMounts"][0]["mountPropagation"] == "Bidirectional"
    assert objects.env(PLUGIN)["MPS_ROOT"] == "/run/mps"
    for name in (PLUGIN, MPS):
        assert host_mounts(objects.pod(name)).items() >= {"/mps": "/run/mps", "/dev/shm": "/run/mps/shm"}.items()
    selectors = {str(each["spec"]["selector"]) for each in objects.all("DaemonSet")}
    assert len(selectors) == 3


def test_an_mps_daemon_with_a_selector_of_its_own_needs_no_labeller():
    daemon = WorkloadProps(node_selector={"pool": "mps"})
    objects = render(plugin(mps=2, mps_control_daemon=daemon, gpu_feature_discovery=False))
    assert objects.names("DaemonSet") == [PLUGIN, MPS]
    assert objects.pod(MPS)["nodeSelector"] == {"pool": "mps"}


def test_a_config_map_of_the_users_gets_mps_by_asking_for_the_daemon():
    objects = render(plugin(config_map="own", mps_control_daemon=WorkloadProps()))
    assert objects.names("DaemonSet") == [PLUGIN, GFD, MPS]
    assert objects.env(PLUGIN)["MPS_ROOT"] == "/run/nvidia/mps"


def test_named_configs_inherit_the_plugins_settings_and_no_env_variable_overrides_them():
    configs = {"whole": NvidiaConfig(time_slicing=False, gds=False), "shared": NvidiaConfig(mps=2)}
    objects = render(plugin(time_slicing=4, gds=True, configs=configs))
    files = config_files(objects)
    assert {name: (each["flags"]["gdsEnabled"], list(each.get("sharing", ()))) for name, each in files.items()} == {
        "default": (True, ["timeSlicing"]),
        "whole": (False, []),
        "shared": (True, ["mps"]),
    }
    assert "GDS_ENABLED" not in objects.env(PLUGIN)


@pytest.mark.parametrize(
    ("default", "files", "name", "fallback"),
    [
        ({}, {"default", *CONFIGS}, "", "named,single"),
        ({"default_config": "sliced"}, set(CONFIGS), "sliced", "named,single"),
        ({"default_config": False}, set(CONFIGS), "", "empty"),
    ],
)
def test_a_node_without_the_label_gets_the_default_config(default, files, name, fallback):
    objects = render(plugin(configs=CONFIGS, **default))
    assert config_files(objects).keys() == files
    for manager in objects.pod()["initContainers"][0], objects.pod()["containers"][1]:
        assert env_of(manager).items() >= {"DEFAULT_CONFIG": name, "FALLBACK_STRATEGIES": fallback}.items()


def test_each_sidecar_can_find_and_signal_its_agent():
    objects = render(plugin({"init_script": "true"}, configs={"shared": NvidiaConfig(mps=2)}))
    for name in (PLUGIN, GFD, MPS):
        pod = objects.pod(name)
        agent, sidecar = pod["containers"]
        assert env_of(sidecar)["PROCESS_TO_SIGNAL"] == agent["command"][-1]
        assert sidecar["securityContext"] == agent["securityContext"]
        assert pod.get("hostPID", False) != pod.get("shareProcessNamespace", False)
        assert ("cluster", "nodes", "watch") in rights(objects, pod["serviceAccountName"])


def test_the_sidecar_follows_the_agents_image_command_and_security_context():
    props = {"image": "example.com/plugin:1", "command": ["/opt/plugin"], "security_context": PRIVILEGED}
    pod = render(plugin(props, configs=CONFIGS)).pod()
    assert {each["image"] for each in containers(pod)} == {"example.com/plugin:1"}
    assert env_of(pod["containers"][1])["PROCESS_TO_SIGNAL"] == "/opt/plugin"
    assert pod["containers"][1]["securityContext"] == PRIVILEGED


def test_a_config_map_of_the_users_is_mounted_and_not_rendered():
    objects = render(plugin(config_map="own", default_config="a100"))
    assert objects.names("ConfigMap") == [f"{PLUGIN}-config-script"]
    assert named(objects.pod()["volumes"], "available-configs")["configMap"] == {"name": "own"}
    assert env_of(objects.pod()["initContainers"][0])["DEFAULT_CONFIG"] == "a100"


def test_cdi_mounts_the_spec_directory_and_the_drivers_root():
    mounts = host_mounts(render(plugin(device_list_strategy="cdi-annotations")).pod())
    assert mounts.items() >= {"/var/run/cdi": "/var/run/cdi", "/driver-root": "/"}.items()


def test_an_imex_channel_is_in_reach_of_the_unprivileged_plugin():
    objects = render(plugin(imex_channel=True))
    assert host_mounts(objects.pod())["/driver-root"] == "/"
    assert named(objects.container()["volumeMounts"], "driver-root")["readOnly"] is True


def test_a_driver_containers_root_is_named_and_mounted_but_not_put_on_the_library_path():
    objects = render(plugin({"driver": DriverLayout("/run/nvidia/driver", mounted=False)}))
    assert objects.env()["NVIDIA_DRIVER_ROOT"] == host_mounts(objects.pod())["/driver-root"] == "/run/nvidia/driver"
    assert not objects.env().keys() & {"LD_LIBRARY_PATH", "NVIDIA_DEV_ROOT"}


def test_a_mounted_driver_falls_back_to_cdi_and_says_so(capsys):
    objects = render(plugin({"driver": MOUNTED}, gpu_feature_discovery=True))
    assert "device_list_strategy='cdi-cri'" in capsys.readouterr().err
    assert objects.env(PLUGIN).items() >= {"DEVICE_LIST_STRATEGY": "cdi-cri", "NVIDIA_DEV_ROOT": "/"}.items()
    for name in (PLUGIN, GFD):
        assert objects.env(name)["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"
        assert host_mounts(objects.pod(name))["/usr/local/nvidia"] == "/opt/nvidia"
        assert objects.container(name)["securityContext"] == PRIVILEGED


@pytest.mark.parametrize(
    "settings",
    [{"device_list_strategy": "cdi-cri"}, {"configs": {"default": NvidiaConfig(device_list_strategy="cdi-cri")}}],
)
def test_a_mounted_driver_with_a_chosen_strategy_gives_no_warning(settings, capsys):
    render(plugin({"driver": MOUNTED}, **settings))
    assert capsys.readouterr().err == ""


def test_feature_discovery_may_write_its_own_record_and_read_no_nodes():
    objects = render(plugin(gpu_feature_discovery=True, mig_strategy="mixed", gds=True))
    assert rights(objects, GFD) == {
        ("namespace", "pods", "get"),
        *(
            ("namespace", "nfd.k8s-sigs.io/nodefeatures", verb)
            for verb in ("get", "list", "watch", "create", "update", "delete")
        ),
    }
    assert objects.env(GFD)["MIG_STRATEGY"] == "mixed"
    assert "GDS_ENABLED" not in objects.env(GFD)
    assert objects.pod(PLUGIN)["automountServiceAccountToken"] is False


def test_companions_run_where_the_plugin_does_and_keep_their_own_container_settings():
    toleration = {"key": "team", "operator": "Exists"}
    props = {"node_selector": {"pool": "a"}, "extra_tolerations": [toleration], "image": "example.com/plugin:1"}
    own = WorkloadProps(priority_class_name="low")
    objects = render(plugin({**props, "extra_args": ["--x"]}, mps=2, gpu_feature_discovery=own))
    for name in (GFD, MPS):
        assert objects.pod(name)["nodeSelector"]["pool"] == "a"
        assert toleration in objects.pod(name)["tolerations"]
        assert {each["image"] for each in containers(objects.pod(name))} == {"example.com/plugin:1"}
        assert "args" not in objects.container(name)
    assert objects.pod(GFD)["priorityClassName"] == "low"


def test_the_name_reaches_every_object_so_that_two_plugins_share_none():
    def for_pool(name):
        return plugin({"name": name, "node_selector": {"pool": name}}, configs={"shared": NvidiaConfig(mps=2)})

    names = [each["metadata"]["name"] for each in render(for_pool("east"), for_pool("west"))]
    assert sorted(names) == sorted(side + name[4:] for side in ("east", "west") for name in names if name[:4] == "east")


def test_the_workloads_are_attributes_of_the_construct():
    cluster = GpuCluster(GpuApp(), "test")
    plain = DevicePlugin(cluster, "plain", DevicePluginProps(name="plain"))
    full = DevicePlugin(cluster, "full", plugin(mps=2)[1])
    assert (plain.gpu_feature_discovery, plain.mps_control_daemon, plain.service_account) == (None, None, None)
    assert [each.name for each in (full.daemon_set, full.gpu_feature_discovery, full.mps_control_daemon)] == [
        *(PLUGIN, GFD, MPS)
    ]


def test_on_k3s_only_pods_that_load_nvml_get_the_runtime_class_and_none_is_created():
    objects = render(FeatureDiscovery, plugin(mps=2), platform=platforms.K3S)
    classes = {name: objects.pod(name).get("runtimeClassName") for name in objects.names("DaemonSet", "Deployment")}
    assert {name for name, value in classes.items() if value == "nvidia"} == {PLUGIN, GFD, MPS}
    assert list(classes.values()).count(None) == 3
    assert not objects.all("RuntimeClass")


def test_beside_a_platforms_own_plugin_ours_keeps_to_the_nodes_that_turn_it_off(capsys):
    label = {"gke-no-default-nvidia-gpu-device-plugin": "true"}
    ours = plugin({"node_selector": {"pool": "a"}}, device_list_strategy="cdi-cri")
    assert render(ours, platform=platforms.GKE).pod()["nodeSelector"] == {"pool": "a", **label}
    assert "Give a pool that label" in capsys.readouterr().err
    render(
        ours, platform=platforms.GKE, node_pools=[NodePool("a", labels={"pool": "a", **label}, accelerator="nvidia")]
    )
    assert capsys.readouterr().err == ""


def test_a_platform_whose_plugin_cannot_be_turned_off_refuses_a_second():
    with pytest.raises(ConfigError, match="second-plugin"):
        render(DevicePlugin, platform=platforms.EKS_BOTTLEROCKET)


def test_with_a_mounted_driver_no_node_may_be_left_without_a_strategy():
    with pytest.raises(ConfigError, match="default_config=False leaves nodes the 'envvar' strategy"):
        render(plugin({"driver": MOUNTED}, configs=CONFIGS, default_config=False))


def test_a_hook_path_is_refused_where_the_default_strategy_ignores_it():
    with pytest.raises(ConfigError, match="cdi_hook_path has no effect"):
        render(plugin(cdi_hook_path="/opt/ctk"))
    assert render(plugin({"driver": MOUNTED}, cdi_hook_path="/opt/ctk")).env()["NVIDIA_CDI_HOOK_PATH"] == "/opt/ctk"


def test_an_env_variable_that_would_override_the_named_configs_is_refused():
    with pytest.raises(ConfigError, match="MIG_STRATEGY would override mig_strategy in every named config"):
        render(plugin({"extra_env": {"MIG_STRATEGY": "none"}}, configs=CONFIGS))
