"""What NeuronPlugin renders."""

import pytest

from cdk8s_gpu import ConfigError, DevicePlugin, DevicePluginProps, NeuronPlugin
from tests.support.checking import INSTANCE_TYPE, findings, node
from tests.support.pods import host_mounts, required_terms, rights
from tests.support.rendering import render


def rendered(**settings):
    return render((DevicePlugin, DevicePluginProps(plugin=NeuronPlugin(**settings))))


def instance_types(**settings):
    (term,) = required_terms(rendered(**settings).pod())
    return term["node.kubernetes.io/instance-type"]


def test_it_is_unprivileged_and_may_update_pods_and_its_nodes_status():
    objects = rendered()
    assert objects.container()["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert host_mounts(objects.pod()).keys() == {"/var/lib/kubelet/device-plugins", "/run", "/opt/aws"}
    assert rights(objects, objects.pod()["serviceAccountName"]) >= {
        ("cluster", "nodes/status", "patch"),
        ("cluster", "pods", "patch"),
        ("cluster", "nodes/proxy", "get"),
    }
    assert objects.one("ServiceAccount")["automountServiceAccountToken"] is True


def test_it_runs_on_neuron_instances_of_ec2_and_hyperpod_and_on_no_others():
    types = instance_types()
    assert {"inf1.xlarge", "trn1n.32xlarge", "trn2.48xlarge", "ml.trn2.48xlarge"} <= set(types)
    assert all(each.removeprefix("ml.").startswith(("inf", "trn")) for each in types)


def test_the_image_is_the_one_whose_chart_lists_trainium_2_and_3():
    assert rendered().container()["image"].endswith(":2.32.0.0")
    assert {"trn3.48xlarge", "trn3n.48xlarge", "trn3en.24xlarge", "trn3s-es.48xlarge"} <= set(instance_types())


@pytest.mark.parametrize(
    ("tag", "instance_type", "count"),
    [("2.22.4.0", "trn2.48xlarge", 1), ("2.22.4.0", "trn1.32xlarge", 0), ("2.32.0.0", "trn2.48xlarge", 0)],
)
def test_anyones_release_that_predates_a_nodes_devices_is_reported(tag, instance_type, count):
    objects = rendered()
    objects.container()["image"] = f"public.ecr.aws/neuron/neuron-device-plugin:{tag}"
    assert len(findings("agent-version", objects, [node("a", {INSTANCE_TYPE: instance_type})])) == count


def test_the_instance_types_can_be_extended_or_replaced():
    assert instance_types(extra_instance_types=["trn9.48xlarge", "inf1.xlarge"]) == [*instance_types(), "trn9.48xlarge"]
    assert instance_types(instance_types=["trn1.2xlarge"]) == ["trn1.2xlarge"]


@pytest.mark.parametrize("types", [[], "trn1.2xlarge"])
def test_instance_types_that_are_no_list_of_types_are_refused(types):
    with pytest.raises(ConfigError, match=r"NeuronPlugin\.instance_types: got"):
        NeuronPlugin(instance_types=types)
