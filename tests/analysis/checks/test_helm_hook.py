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
    options = {"namespace": "kube-system", "helm_executable": helm, "helm_flags": list(flags)}
    return lambda cluster, id: cdk8s.Helm(cluster, id, chart=path, **options)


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


@pytest.mark.parametrize(
    ("namespace", "own_chart", "warns"), [("net", False, True), ("gpu", False, False), ("net", True, False)]
)
def test_an_object_that_takes_the_clusters_namespace_in_place_of_its_releases_gets_a_warning(
    namespace, own_chart, warns, tmp_path, capsys
):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: tiny, version: 0.1.0}")
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  home: {{ .Release.Namespace }}\n"
    (tmp_path / "templates" / "map.yaml").write_text(text)

    def add(cluster, id):
        scope = cdk8s.Chart(cluster, "own", namespace=namespace) if own_chart else cluster
        cdk8s.Helm(scope, id, chart=str(tmp_path), namespace=namespace, helm_executable=str(program("helm")))

    placed = render(add, namespace="gpu").one("ConfigMap")["metadata"]["namespace"]
    assert (placed != namespace, "the cluster's, whatever" in capsys.readouterr().err) == (warns, warns)
