"""A remedy names props only for the object that must change, and only if it has them."""

import cdk8s
import pytest

from cdk8s_gpu import (
    AmdGpuOperator,
    AmdGpuOperatorProps,
    ConfigError,
    DeviceConfig,
    DevicePlugin,
    DevicePluginProps,
    FeatureDiscovery,
    FeatureDiscoveryProps,
    NodePool,
    WorkloadProps,
)
from cdk8s_gpu.analysis.finding import Prop
from tests.support.checking import NVIDIA_LABEL, daemon_set, findings, nfd, nvidia, pci_rule, the_finding
from tests.support.rendering import render

TAINTED = NodePool("ml", accelerator="nvidia", taints=["dedicated=ml:NoSchedule"])


def own(manifest):
    return lambda cluster, id: cdk8s.ApiObject(
        cluster, id, api_version=manifest["apiVersion"], kind=manifest["kind"], metadata=manifest["metadata"]
    ).add_json_patch(cdk8s.JsonPatch.add("/spec", manifest["spec"]))


def refusal(*constructs, **facts):
    with pytest.raises(ConfigError) as caught:
        render(*constructs, **facts)
    return str(caught.value)


def test_a_users_own_object_has_no_props(capsys):
    ours = DevicePlugin, DevicePluginProps(priority_class_name=False)
    objects = render(own(daemon_set(priorityClassName="")), ours)
    printed = capsys.readouterr().err
    assert (printed.count("[agent-priority]"), printed.count("`priority_class_name`")) == (2, 1)
    written = findings(
        "agent-priority", objects, from_cluster=True, rendered=["DaemonSet kube-system/nvidia-device-plugin"]
    )
    assert {found.identity[2]: found.props for found in written} == {
        "agent": (),
        "nvidia-device-plugin": (Prop("priority_class_name"),),
    }


def test_the_props_are_those_of_the_writer_that_must_change():
    ours = FeatureDiscovery, FeatureDiscoveryProps(worker=WorkloadProps(tolerations=[]))
    assert "(props: `extra_tolerations` of NFD worker" in refusal(ours, DevicePlugin, node_pools=[TAINTED])
    assert "`extra_tolerations`" not in refusal(own(nfd()), own(pci_rule()), DevicePlugin, node_pools=[TAINTED])


def test_an_operand_has_only_the_props_of_its_custom_resource():
    operator = AmdGpuOperator, AmdGpuOperatorProps(device_config=DeviceConfig(selector={"pool": "other"}))
    text = refusal(operator, node_pools=[NodePool("amd", accelerator="amd", labels={"pool": "amd"})])
    assert "(props: `selector`, `name`)" in text


def test_a_node_selector_is_not_mended_by_dropping_the_affinity():
    pool = NodePool("b", accelerator="nvidia", labels={"pool": "b"})
    found = the_finding("uncovered-node", [nvidia(nodeSelector={"pool": "a"})], [pool])
    assert found.remedy.startswith("Give these nodes an agent of their own")
    assert found.props == (Prop("node_selector"), Prop("name"))


def test_another_pools_agent_is_not_blamed():
    plugins = [nvidia(name, nodeSelector={"pool": name, NVIDIA_LABEL: "true"}) for name in "ab"]
    pool = NodePool("b", accelerator="nvidia", labels={"pool": "b"})
    assert {found.identity[2] for found in findings(None, plugins, [pool])} == {"b"}
