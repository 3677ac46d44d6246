import json

import pytest
import yaml

from cdk8s_gpu import DevicePlugin, DevicePluginProps, NvidiaConfig, NvidiaPlugin
from tests.support import checking
from tests.support.checking import config_map, daemon_set, env, findings, gcm, gpu_node, mount, nfd, the_finding
from tests.support.rendering import render
from tests.support.tools import ROOT

CHECK = "agent-config"
AMD = "docker.io/rocm/k8s-device-plugin:1.31.0.9"
MPS_ROOT = {"MPS_ROOT": "/run/nvidia/mps"}


def shared(kind, replicas=4, name="nvidia.com/gpu"):
    return {kind: {"resources": [{"name": name, "replicas": replicas}]}}


def plugin(config=None, tag="v0.20.0", args=(), **variables):
    container = {"args": list(args), "env": env(**variables, **({"CONFIG_FILE": "/c/a.yaml"} if config else {}))}
    workload = daemon_set("plugin", f"nvcr.io/nvidia/k8s-device-plugin:{tag}", container=container)
    return [mount(workload, "c", "/c"), config_map("c", {"a.yaml": yaml.safe_dump(config)})]


def monitor(timeout="60s", conditions=("A",), condition="A"):
    rule = {"type": "permanent", "condition": condition, "timeout": timeout}
    config = {"pluginConfig": {"timeout": "1m"}, "conditions": [{"type": name} for name in conditions], "rules": [rule]}
    workload = mount(gcm("--config.custom-plugin-monitor=/c/m.json"), "c", "/c")
    return [workload, config_map("c", {"m.json": json.dumps(config)})]


def with_spec(workload, **spec):
    return [{**workload, "spec": workload["spec"] | spec}]


def device_config(**spec):
    return [checking.resource("amd.com/v1alpha1", "DeviceConfig", "a", spec={"selector": {"a": "b"}, **spec})]


def test_fires_on_mps_without_its_root():
    (found,) = checking.run_json(ROOT / "tests/analysis/checks/inputs/mps-no-root/agents.yaml")["findings"]
    assert (found["check"], found["severity"]) == (CHECK, "error")
    assert found["remedy"].startswith("Set MPS_ROOT")


@pytest.mark.parametrize(
    ("manifests", "words"),
    [
        (plugin({"sharing": shared("mps")}, MIG_STRATEGY="mixed", **MPS_ROOT), "MPS cannot share MIG"),
        (plugin({"sharing": shared("mps", 49)}, **MPS_ROOT), "sharing.mps has 49 replicas"),
        (plugin({"sharing": shared("timeSlicing", 1)}), "sharing.timeSlicing is not valid"),
        (plugin({"sharing": {"timeSlicing": {"resources": []}}}), "has no resources"),
        (plugin({"version": "v2"}), "version is 'v2'"),
        (plugin({"flags": {"migStrategy": "Mixed"}}), "flags.migStrategy is 'Mixed'"),
        (plugin({"imex": {"channelIDs": [1]}}), "imex.channelIDs"),
        (plugin(DEVICE_LIST_STRATEGY="envvar,cdi"), "is 'cdi'"),
        (plugin(args=["--device-id-strategy", "name"]), "is 'name'"),
        ([nfd(container={"args": ["-metrics=8081"]})], "v0.19.0 has no flag -metrics"),
        ([nfd(version="v0.16.4", container={"args": ["-grpc-health=8082"]})], "no flag -grpc-health"),
        (monitor("1m1s"), "above the monitor's 1m"),
        ([daemon_set(image=AMD, container={"args": ["-pulse=2"]})], "no entrypoint"),
        ([daemon_set(image=AMD, container={"command": ["./k8s-device-plugin", "-resource_naming_strategy=x"]})], "'x'"),
        ([nfd("master", "v0.15.7", container={"args": ["-metrics=8080"]})], "port 8080 twice"),
        (monitor(conditions=("Ready",), condition="Ready"), "overwrite Ready"),
        (device_config(driver={}), "no repository"),
        (device_config(devicePlugin={}, draDriver={"enable": True}), "beside the plugin"),
    ],
)
def test_fires_with_an_error_where_the_agent_exits(manifests, words):
    found = the_finding(CHECK, manifests)
    assert (found.severity, words in found.problem) == ("error", True), found


@pytest.mark.parametrize(
    ("manifests", "words"),
    [
        (plugin({"sharing": shared("mps") | shared("timeSlicing")}, **MPS_ROOT), "would ignore sharing.timeSlicing"),
        (plugin({"sharing": shared("timeSlicing", name="mig-1g.5gb")}), "exists only under flags.migStrategy"),
        (plugin(DEVICE_LIST_STRATEGY="cdi-cri", DEVICE_DISCOVERY_STRATEGY="tegra"), "need NVML"),
        (plugin(SHARED_DEVICES_ALLOCATION_POLICY="packed"), "no effect on whole GPUs"),
        (plugin(IMEX_REQUIRED="true"), "without a channel"),
        (plugin(tag="v0.99.0", MIG_STRATEGY="new"), "is 'new'"),
        (with_spec(plugin()[0], updateStrategy={"rollingUpdate": {"maxSurge": 1}}), "maxSurge"),
        (with_spec(nfd("master"), replicas=2), "no leader election"),
        (checking.nfd_with_config("sources: {pci: {deviceClassWhitelist: [0300]}}"), "not a list of strings"),
        (monitor(conditions=("A", "A")), "twice"),
    ],
)
def test_fires_with_a_warning_on_what_else_the_props_refuse(manifests, words):
    found = the_finding(CHECK, manifests)
    assert (found.severity, words in found.problem) == ("warning", True), found


def test_fires_with_an_error_on_a_named_config_only_if_a_node_gets_it():
    objects = render(
        (DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(configs={"a": NvidiaConfig(time_slicing=2)})))
    )
    objects.one("ConfigMap", "nvidia-device-plugin-configs")["data"]["a"] = yaml.safe_dump(
        {"sharing": shared("timeSlicing", 1)}
    )
    chosen = gpu_node(labels={"nvidia.com/gpu.present": "true", "nvidia.com/device-plugin.config": "a"})
    assert [the_finding(CHECK, objects, nodes).severity for nodes in ([], [chosen])] == ["warning", "error"]


@pytest.mark.parametrize(
    "manifests",
    [
        plugin({"sharing": shared("mps")})[:1],
        plugin({"sharing": shared("mps")}, tag="v0.14.5"),  # It ignores the key, as agent-version says.
        plugin({"flags": {"migStrategy": "wrong"}}, MIG_STRATEGY="none"),
        plugin(MIG_STRATEGY="$(STRATEGY)"),
        plugin(IMEX_REQUIRED="false"),
        [nfd(version="master", container={"args": ["-metrics=8081"]})],
    ],
)
def test_is_silent(manifests):
    assert findings(CHECK, manifests) == []


@pytest.mark.parametrize(
    "manifests",
    [
        plugin({"sharing": shared("mps")}, **MPS_ROOT),
        plugin({"sharing": shared("mps"), "flags": {"mpsRoot": "/run/mps"}}),
        plugin({"sharing": shared("mps")}, args=["--mps-root=/run/mps"]),
        [nfd(container={"args": ["-port=8081"]})],
        monitor(),
        device_config(driver={"enable": False}),
    ],
)
def test_remedy_clears_it(manifests):
    assert findings(CHECK, manifests) == []
