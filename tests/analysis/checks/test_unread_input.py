import shlex

import cdk8s
import pytest

from cdk8s_gpu.analysis.reading.deployers import KINDS
from tests.support.checking import daemon_set, findings, resource, the_finding
from tests.support.rendering import render

FLUX = "helm.toolkit.fluxcd.io/v2"
SOURCE = "source.toolkit.fluxcd.io/v1"


def release(chart="plugin", **spec):
    wanted = {"chart": chart, "version": "0.20.0", "sourceRef": {"kind": "HelmRepository", "name": "vendor"}}
    return resource(FLUX, "HelmRelease", "gpu", spec={"chart": {"spec": wanted}, **spec})


def repository(url):
    return resource(SOURCE, "HelmRepository", "vendor", spec={"url": url})


def application(**source):
    spec = {"source": source, "destination": {"namespace": "gpu"}}
    return resource("argoproj.io/v1alpha1", "Application", "gpu", spec=spec)


def webhook(target):
    hooks = [{"rules": [{"resources": [target]}]}]
    return resource("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hook", None, webhooks=hooks)


@pytest.mark.parametrize(
    ("manifests", "command"),
    [
        ([release()], "helm template gpu plugin --repo URL --version 0.20.0 --namespace kube-system`"),
        ([release(), repository("https://me:token@example.com")], "--repo 'https://(hidden)@example.com' --version"),
        ([release(), repository("oci://example.com/charts")], "gpu oci://example.com/charts/plugin --version"),
        ([release(targetNamespace="a", values={"b": 1})], "a-gpu plugin --repo URL --version 0.20.0 --namespace a --v"),
        (
            [
                resource(FLUX, "HelmRelease", "gpu", spec={"chartRef": {"kind": "OCIRepository", "name": "a"}}),
                resource(SOURCE, "OCIRepository", "a", spec={"url": "oci://example.com/a", "ref": {"tag": "1.0"}}),
            ],
            "helm template gpu oci://example.com/a --version 1.0",
        ),
        (
            [resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "gpu", spec={"path": "./gpu"})],
            "flux build kustomization gpu --namespace kube-system --path ./gpu",
        ),
        ([application(path="gpu")], "argocd app manifests gpu"),
        ([application(chart="a", repoURL="example.com/b", targetRevision="1")], "oci://example.com/b/a --version 1"),
        ([resource("argoproj.io/v1alpha1", "ApplicationSet", "all")], "argocd app manifests APPLICATION"),
        ([resource("helm.cattle.io/v1", "HelmChart", "a", spec={"chart": "b"})], "helm template a b"),
        ([resource("fleet.cattle.io/v1alpha1", "GitRepo", "a")], "kubectl get daemonsets"),
        ([resource("operators.coreos.com/v1alpha1", "Subscription", "a")], "kubectl get daemonsets"),
        ([webhook("pods")], "--dry-run=server"),
    ],
)
def test_fires(manifests, command):
    finding = the_finding("unread-input", manifests)
    assert (finding.severity, finding.identity[0]) == ("warning", manifests[0]["kind"])
    assert command in finding.remedy


def test_fires_at_synthesis(capsys):
    metadata = cdk8s.ApiObjectMetadata(name="gpu", namespace="kube-system")
    assert render(lambda scope, id: cdk8s.ApiObject(scope, id, api_version=FLUX, kind="HelmRelease", metadata=metadata))
    assert "[unread-input] HelmRelease kube-system/gpu" in capsys.readouterr().err


def test_is_silent():
    namesake = resource("app.k8s.io/v1beta1", "Application", "a")
    policy = resource("kyverno.io/v1", "ClusterPolicy", "a", None, spec={"rules": [{"validate": {"message": "no"}}]})
    assert findings("unread-input", [daemon_set(), repository("a"), namesake, policy, webhook("things")]) == []


def test_remedy_clears_it():
    waived = release()
    waived["metadata"]["annotations"] = {"waive.cdk8s-gpu/unread-input": "its output is checked by another job"}
    assert findings("unread-input", [waived, daemon_set()]) == []


def test_text_from_the_input_stays_one_word_of_the_command():
    remedy = the_finding("unread-input", [release("it's $(a); b")]).remedy
    assert shlex.split(remedy.split("`")[1])[3] == "it's $(a); b"


@pytest.mark.parametrize("odd", [None, "text", 1, [], [None], {"a": []}])
def test_fields_of_any_type_are_borne(odd):
    keys = ("chart", "chartRef", "source", "sourceRef", "valuesFrom", "rules", "path", "name", "destination")
    for spec in (odd, dict.fromkeys(keys, odd)):
        manifests = [resource(f"{group}/v1", kind, "a", spec=spec) for group, kind in KINDS if "k8s.io" not in group]
        assert len(findings("unread-input", manifests)) > 20
