"""Props that the API server would refuse stop synthesis, with the prop's name."""

import re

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
    GpuHealthDaemonSet,
    GpuHealthProps,
    WorkloadProps,
)
from tests.support.refused_props import REFUSED, TOO_NEW
from tests.support.rendering import render


@pytest.mark.parametrize("words", REFUSED)
def test_the_error_names_the_prop(words):
    prop, construct = REFUSED[words]
    with pytest.raises(ConfigError) as raised:
        render(construct)
    assert words in str(raised.value)
    assert f"`{prop}`" in str(raised.value) or f"Props.{prop}" in str(raised.value)


@pytest.mark.parametrize("field", TOO_NEW)
def test_a_field_that_the_version_lacks_is_an_error(field):
    first, props = TOO_NEW[field]
    plugin = (DevicePlugin, DevicePluginProps(**props))
    with pytest.raises(ConfigError, match=rf"(?s){field} needs Kubernetes {first}, .* has 1.23.*`{next(iter(props))}`"):
        render(plugin, kubernetes="1.23")
    assert field in render(plugin, kubernetes=first).text
    assert field in render(plugin).text


def test_an_object_that_only_server_side_apply_takes_is_a_warning(capsys):
    render((GpuHealthDaemonSet, GpuHealthProps(init_script="#" * 300_000)))
    assert re.search("(?s)kubectl apply.*--server-side.*`init_script`", capsys.readouterr().err)


def test_a_toleration_that_the_operator_cannot_use_is_an_error():
    config = DeviceConfig(extra_tolerations=[{"key": "a", "effect": "noschedule"}])
    with pytest.raises(ConfigError, match=r"(?s)^1 error.*DeviceConfig.*mean 'NoSchedule'.*`extra_tolerations`"):
        render(FeatureDiscovery, (AmdGpuOperator, AmdGpuOperatorProps(device_config=config)))


def test_a_deployment_may_surge_by_more_than_its_size():
    master = WorkloadProps(update_strategy={"rollingUpdate": {"maxSurge": "200%"}})
    (deployment, *_) = render((FeatureDiscovery, FeatureDiscoveryProps(master=master, gc=False))).all("Deployment")
    assert deployment["spec"]["strategy"] == {"rollingUpdate": {"maxSurge": "200%"}}
