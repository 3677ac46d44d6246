"""The number of GPUs that `GpuMissing` expects is compared with that of the exporter's nodes."""

import pytest

from cdk8s_gpu import AmdExporter, ConfigError, DcgmExporter, FeatureDiscovery, Monitoring, NodePool
from tests.support.checking import findings, gpu_node, resource
from tests.support.exporters import dcgm, exporter
from tests.support.rendering import render


@pytest.fixture(params=[("nvidia", DcgmExporter), ("amd", AmdExporter)], ids=["nvidia", "amd"])
def warnings_of(request, capsys):
    vendor, settings = request.param
    sizes = {"large": 8, "small": 1}
    pools = [NodePool(name, accelerator=vendor, gpu_count=size, labels={"pool": name}) for name, size in sizes.items()]

    def synthesize(*exporters):
        made = (exporter(settings(**({"gpu_count": count} if count else {})), **props) for count, props in exporters)
        render(FeatureDiscovery, *made, node_pools=pools)
        return " ".join(capsys.readouterr().err.split())

    return synthesize


@pytest.mark.parametrize("stack", ["prometheus-operator", "google"])
def test_a_pool_of_another_size_is_reported(warnings_of, stack):
    props = {"monitoring": Monitoring(stack=stack)}
    with pytest.raises(ConfigError, match="expects 8 GPUs in a node, and would always fire for pool small, with 1"):
        warnings_of((8, props))
    assert "expects 1 GPU in a node, and would overlook a lost GPU on pool large, with 8" in warnings_of((1, props))


def test_an_exporter_for_each_size_clears_it(warnings_of):
    large, small = ({"name": name, "pools": [name], "monitoring": True} for name in ("large", "small"))
    assert "wrong-node" not in warnings_of((8, large), (1, small))


@pytest.mark.parametrize(("vendor", "settings"), [("nvidia", DcgmExporter), ("amd", AmdExporter)])
def test_pools_of_one_size_give_the_number(vendor, settings):
    def rules(size, **given):
        pools = [NodePool("a", accelerator=vendor, **size), NodePool("cpu", accelerator=False)]
        return render(FeatureDiscovery, exporter(settings(**given), monitoring=True), node_pools=pools).all(
            "PrometheusRule"
        )

    assert rules({"gpu_count": 8}) == rules({}, gpu_count=8) != rules({})


def test_nothing_is_expected_without_the_number_or_the_alert(warnings_of):
    assert "wrong-node" not in warnings_of((0, {"monitoring": True})) + warnings_of((8, {}))


@pytest.mark.parametrize("groups", [None, 3, [3], [{"rules": 3}], [{"rules": [3, {"alert": "GpuMissing"}]}]])
def test_a_malformed_rule_raises_nothing(groups):
    rule = resource("monitoring.coreos.com/v1", "PrometheusRule", "rules", spec={"groups": groups})
    assert findings("wrong-node", [dcgm(), rule], [gpu_node()]) == []
