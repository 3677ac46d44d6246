import cdk8s
import pytest

from cdk8s_gpu import ConfigError
from tests.support.checking import config_map, findings, the_finding
from tests.support.rendering import render
from tests.support.tools import ROOT, program

HOOK = config_map("prune", {})
HOOK["metadata"]["annotations"] = {"helm.sh/hook": "post-delete"}


def chart(*flags):
    path, helm = str(ROOT / "tests/control_plane/helm_chart"), str(program("helm"))
    return lambda cluster, id: cdk8s.Helm(cluster, id, chart=path, helm_executable=helm, helm_flags=list(flags))


def test_fires():
    found = the_finding("helm-hook", [HOOK], from_cluster=True)
    assert (found.severity, "post-delete" in found.problem) == ("error", True)


def test_fires_on_a_chart_in_a_cluster():
    with pytest.raises(ConfigError, match=r"\[helm-hook\] ConfigMap kube-system/hook-ran"):
        render(chart())


def test_is_silent_on_what_may_be_on_its_way_to_helm():
    assert findings("helm-hook", [HOOK]) == []


def test_remedy_clears_it(capsys):
    assert render(chart("--no-hooks"))
    assert "helm-hook" not in capsys.readouterr().err
