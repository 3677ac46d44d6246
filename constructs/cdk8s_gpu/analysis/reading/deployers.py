"""Objects for which a controller makes or changes workloads out of sight, such as Flux's HelmRelease."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.reading.unread import Unread, command
from cdk8s_gpu.model.manifests import Json, api_group, dig, list_at
from cdk8s_gpu.model.secrets import masked

_TIMING = ("interval", "retryInterval", "timeout", "syncPolicy", "revisionHistoryLimit")
_WORKLOADS = {"*", "pods", "daemonsets", "deployments"}
_FLUX_CHANGES = (
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "components",
    "images",
    "namePrefix",
    "nameSuffix",
)
_SOURCES = "source.toolkit.fluxcd.io"


class _Deployer:
    """One object, whose fields may be of any type, among the others of its cluster."""

    def __init__(self, body: Json, others: dict[tuple[str, str, str], list[Json]]) -> None:
        self.body, self._others = body, others
        self.name, self.namespace = _text(body, "metadata.name"), _text(body, "metadata.namespace")
        self.consulted: list[object] = []
        """The content of the objects that it refers to. A chart's version can stand in one of those."""

    def text(self, path: str) -> str:
        return _text(self.body, f"spec.{path}")

    def referent(self, group: str, reference: Any, kind: str = "") -> Json:
        """Returns the object that a reference names, or an empty dict, and notes that it was consulted."""
        namespace = _text(reference, "namespace") or self.namespace
        for other in self._others.get((group, kind or _text(reference, "kind"), _text(reference, "name")), ()):
            if not namespace or _text(other, "metadata.namespace") in ("", namespace):
                self.consulted.append(_content(other))
                return other
        return {}


class _Deployed(NamedTuple):
    """What a deployer does, and the command that shows its workloads."""

    what: str
    command: str
    condition: str = ""


def _at(data: Any, path: str) -> Any:
    return dig(data, *path.split("."))


def _text(data: Any, path: str) -> str:
    value = _at(data, path)
    return str(value) if isinstance(value, str | int | float) else ""


def _entries(data: Any, path: str) -> list[Any]:
    return list_at(data, *path.split("."))


def _content(body: Json) -> Json:
    content = {key: value for key, value in body.items() if key not in ("apiVersion", "metadata", "status")}
    if isinstance(spec := body.get("spec"), dict):
        content["spec"] = {key: value for key, value in spec.items() if key not in _TIMING}
    return content


def _chart(release: str, chart: str, repo: str, version: str, namespace: str, has_values: bool) -> _Deployed:
    what = f"installs the chart {chart} {version}".rstrip() if chart else "installs a chart"
    if repo.startswith("oci://"):
        chart, repo = f"{repo.rstrip('/')}/{chart}", ""
    options = {"repo": repo, "version": version, "namespace": namespace, "values": has_values and "values.yaml"}
    line = command("helm", "template", release or "RELEASE", chart or "CHART", **options)
    return _Deployed(what, line, "with its values in values.yaml" if has_values else "")


def _helm_release(release: _Deployer) -> _Deployed:
    spec = release.body.get("spec")
    source = release.referent(_SOURCES, _at(spec, "chartRef") or _at(spec, "chart.spec.sourceRef"))
    wanted = _at(spec, "chart.spec")
    if source.get("kind") == "HelmChart":
        wanted = source.get("spec")
        source = release.referent(_SOURCES, _at(wanted, "sourceRef"))
    chart, version, url = _text(wanted, "chart"), _text(wanted, "version"), _text(source, "spec.url")
    if source.get("kind") == "OCIRepository":
        chart, version, url = url, _text(source, "spec.ref.tag") or _text(source, "spec.ref.semver"), ""
    elif _text(wanted, "sourceRef.kind") == "HelmRepository":
        url = url or "URL"
    else:
        url = ""  # The chart is a path in a Git repository or a bucket.
    for reference in _entries(spec, "valuesFrom"):
        release.referent("", reference)
    target = release.text("targetNamespace")
    name = release.text("releaseName") or (f"{target}-{release.name}" if target else release.name)
    has_values = bool(_at(spec, "values") or _at(spec, "valuesFrom"))
    return _chart(name, chart, url, version, target or release.namespace, has_values)


def _flux_kustomization(flux: _Deployer) -> _Deployed:
    flux.referent(_SOURCES, _at(flux.body, "spec.sourceRef"))
    path = flux.text("path") or "."
    line = command("flux", "build", "kustomization", flux.name, namespace=flux.namespace, path=path)
    return _Deployed(f"applies the folder {path} of its source", line, "run in a checkout of that source")


def _application(application: _Deployer) -> _Deployed:
    sources = _entries(application.body, "spec.sources") or [_at(application.body, "spec.source")]
    source = next((source for source in sources if _text(source, "chart")), sources[0])
    if len(sources) > 1 and _text(source, "chart"):
        what = f"installs the chart {_text(source, 'chart')} with other sources"
        return _Deployed(what, command("argocd", "app", "manifests", application.name))
    if not _text(source, "chart"):
        what = f"applies the folder {path} of its source" if (path := _text(source, "path")) else "applies its sources"
        return _Deployed(what, command("argocd", "app", "manifests", application.name))
    repo = _text(source, "repoURL") or "URL"
    return _chart(
        _text(source, "helm.releaseName") or application.name,
        _text(source, "chart"),
        repo if "://" in repo or repo == "URL" else f"oci://{repo}",  # Argo CD names a registry with no scheme.
        _text(source, "targetRevision"),
        application.text("destination.namespace"),
        any(_at(source, f"helm.{key}") for key in ("values", "valuesObject", "valueFiles", "parameters")),
    )


class AppliedFolder(NamedTuple):
    """A folder of its repository that Flux or Argo CD applies."""

    path: str
    namespace: str
    """The namespace that all of its objects are moved to, if any."""
    is_changed: bool
    """Whether the objects are changed in other ways too."""


def applied_folders(body: Json) -> Iterator[AppliedFolder]:
    """Yields the folders that a Flux Kustomization or an Argo CD Application names."""
    kind, spec = (api_group(body), body["kind"]), body.get("spec")
    if kind == ("kustomize.toolkit.fluxcd.io", "Kustomization"):
        is_changed = any(_at(spec, key) for key in _FLUX_CHANGES)
        yield AppliedFolder(_text(spec, "path"), _text(spec, "targetNamespace"), is_changed)
    elif kind == ("argoproj.io", "Application"):
        for source in _entries(spec, "sources") or [_at(spec, "source")]:
            is_changed = any(_at(source, key) for key in ("kustomize", "plugin", "helm"))
            yield AppliedFolder(_text(source, "path"), "", is_changed)


def _k3s_chart(chart: _Deployer) -> _Deployed:
    has_values = any(_at(chart.body, f"spec.{key}") for key in ("valuesContent", "values", "set", "valuesSecrets"))
    namespace = chart.text("targetNamespace") or chart.namespace
    return _chart(chart.name, chart.text("chart"), chart.text("repo"), chart.text("version"), namespace, has_values)


def _subscription(subscription: _Deployer) -> _Deployed:
    return _applied(f"has OLM install the operator {subscription.text('name') or subscription.name}")


def _applied(what: str) -> _Deployed:
    """Describes workloads that only their controller can render."""
    return _Deployed(what, "kubectl get daemonsets,deployments -n NAMESPACE -o yaml", "run on a cluster that has it")


def _mutation(rules: Sequence[Any]) -> _Deployed | None:
    for rule in rules:
        if not _WORKLOADS.isdisjoint(map(str, _entries(rule, "resources"))):
            return _mutated()
    return None


def _mutated() -> _Deployed:
    line = "kubectl create --dry-run=server -o yaml -f FILE"
    return _Deployed("can change workloads as they are admitted", line, "run on a cluster that has it")


def _webhooks(configuration: _Deployer) -> _Deployed | None:
    rules = []
    for webhook in _entries(configuration.body, "webhooks"):
        rules += _entries(webhook, "rules")
    return _mutation(rules)


def _kyverno(policy: _Deployer) -> _Deployed | None:
    changes = any(_at(rule, "mutate") or _at(rule, "generate") for rule in _entries(policy.body, "spec.rules"))
    line = "kyverno apply POLICY --resource FILE --output /dev/stdout"
    return _Deployed("can make or change workloads as objects are admitted", line) if changes else None


_Reading = Callable[[_Deployer], _Deployed | None]
_BY_CONTROLLER = {
    "fleet.cattle.io": ("GitRepo", "Bundle", "HelmOp"),
    "operators.coreos.com": ("ClusterServiceVersion",),
    "olm.operatorframework.io": ("ClusterExtension",),
    "fluxcd.controlplane.io": ("ResourceSet",),
    "helm.crossplane.io": ("Release",),
    "kubernetes.crossplane.io": ("Object",),
    "kappctrl.k14s.io": ("App",),
    "packaging.carvel.dev": ("PackageInstall",),
    "addons.cluster.x-k8s.io": ("ClusterResourceSet", "HelmChartProxy"),
    "config.projectsveltos.io": ("ClusterProfile", "Profile"),
    "configsync.gke.io": ("RootSync", "RepoSync"),
    "work.open-cluster-management.io": ("ManifestWork",),
    "helm.k0sproject.io": ("Chart",),
    "nfd.openshift.io": ("NodeFeatureDiscovery",),
    "nfd.kubernetes.io": ("NodeFeatureDiscovery",),
    "kmm.sigs.x-k8s.io": ("Module",),
    "mellanox.com": ("NicClusterPolicy",),
    "apps.kruise.io": ("DaemonSet",),
}
KINDS: dict[tuple[str, str], _Reading] = {
    ("helm.toolkit.fluxcd.io", "HelmRelease"): _helm_release,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): _flux_kustomization,
    ("argoproj.io", "Application"): _application,
    ("argoproj.io", "ApplicationSet"): lambda _: _Deployed(
        "makes Applications", "argocd app manifests APPLICATION", "for each of them"
    ),
    ("helm.cattle.io", "HelmChart"): _k3s_chart,
    ("helm.cattle.io", "HelmChartConfig"): lambda config: _chart(config.name, "", "", "", "", True)._replace(
        what="changes the values of a chart"
    ),
    ("operators.coreos.com", "Subscription"): _subscription,
    ("template.openshift.io", "Template"): lambda _: _Deployed("holds objects", "oc process --local -o yaml -f FILE"),
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"): _webhooks,
    ("admissionregistration.k8s.io", "MutatingAdmissionPolicy"): lambda policy: _mutation(
        _entries(policy.body, "spec.matchConstraints.resourceRules")
    ),
    **{("kyverno.io", kind): _kyverno for kind in ("ClusterPolicy", "Policy")},
    **{("mutations.gatekeeper.sh", kind): lambda _: _mutated() for kind in ("Assign", "AssignImage", "ModifySet")},
    **{
        (group, kind): lambda _: _applied("has a controller make workloads")
        for group, kinds in _BY_CONTROLLER.items()
        for kind in kinds
    },
}


def unread_objects(bodies: Sequence[Json]) -> Iterator[tuple[int, Unread]]:
    """Yields each of one cluster's objects that hides workloads, with its index."""
    kinds = [(api_group(body), str(body.get("kind"))) for body in bodies]
    if KINDS.keys().isdisjoint(kinds):
        return
    others: dict[tuple[str, str, str], list[Json]] = {}
    for kind, body in zip(kinds, bodies, strict=True):
        others.setdefault((*kind, _text(body, "metadata.name")), []).append(body)
    for index, (kind, body) in enumerate(zip(kinds, bodies, strict=True)):
        deployer = _Deployer(body, others)
        if kind in KINDS and (hidden := KINDS[kind](deployer)):
            name = "/".join(filter(None, (deployer.namespace, deployer.name)))
            problem = f"It {masked(hidden.what)}. What comes of that was not looked into."
            content = (_content(body), deployer.consulted)
            yield index, Unread(kind[1], name, problem, hidden.command, content, hidden.condition)
