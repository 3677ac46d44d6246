"""The controller's rights. It makes its DaemonSets' roles, so it must hold every right that it grants them."""

from cdk8s_gpu.agents.nvidia_operator.releases import GROUP, Series
from cdk8s_gpu.analysis.descriptions import Right

_READ = "get list watch"
_ALL = f"{_READ} create update patch delete"
_REPLACE = f"{_READ} create update delete"
_RBAC = "rbac.authorization.k8s.io"


def own_kinds(series: Series) -> tuple[str, ...]:
    """Returns the plurals of the kinds that the controller lists, whether or not they are used."""
    return ("clusterpolicies", "gpuclusters", "nvidiadrivers") if series.dra else ("clusterpolicies", "nvidiadrivers")


def rights(series: Series) -> list[Right]:
    """Returns all that the series' chart grants. A verb is spare unless every cluster is sure to need it."""
    kinds = " ".join(f"{plural}{part}" for plural in own_kinds(series) for part in ("", "/finalizers", "/status"))
    granted = [
        _right("", "nodes namespaces", f"{_READ} update patch", needed="list watch"),
        _right("", "pods", f"{_READ} patch" if series.dra else _READ),
        _right("", "pods/eviction", "create"),
        _right("", "events", f"{_READ} create patch delete"),  # Without patch, an event that repeats is refused.
        _right("apps", "daemonsets", _READ),
        _right(GROUP, kinds, f"{_ALL} deletecollection"),
        _right(_RBAC, "clusterroles clusterrolebindings", _ALL, needed="create"),
        _right("node.k8s.io", "runtimeclasses", _REPLACE),
        _right("scheduling.k8s.io", "priorityclasses", f"{_READ} create"),
        _right("apiextensions.k8s.io", "customresourcedefinitions", f"{_READ} create update patch"),
        _right("config.openshift.io", "clusterversions proxies", _READ),
        _right("image.openshift.io", "imagestreams", _READ),
        _right("security.openshift.io", "securitycontextconstraints", f"{_ALL} use"),
    ]
    if series.dra:  # The controller of its DRA operands starts whether or not they are used.
        admission = "validatingadmissionpolicies validatingadmissionpolicybindings"
        granted += [
            _right("events.k8s.io", "events", "create patch"),
            _right("resource.nvidia.com", "computedomains computedomains/status", f"{_READ} update patch"),
            _right("resource.nvidia.com", "computedomaincliques", f"{_READ} create update patch"),
            _right("coordination.k8s.io", "leases", "get create update"),
            _right("resource.k8s.io", "resourceclaims", _READ),
            _right("resource.k8s.io", "resourceclaimtemplates deviceclasses resourceslices", _REPLACE),
            _right("admissionregistration.k8s.io", admission, _REPLACE),
        ]
    in_namespace = [
        _right(
            "", "configmaps endpoints pods pods/eviction secrets services services/finalizers serviceaccounts", _ALL
        ),
        _right("apps", "daemonsets deployments" if series.dra else "daemonsets", _ALL, needed="create update"),
        _right("apps", "controllerrevisions", _READ),
        _right(_RBAC, "roles rolebindings", _ALL, needed="create"),
        _right("coordination.k8s.io", "leases", _ALL),
        _right("monitoring.coreos.com", "servicemonitors prometheusrules", _REPLACE),
    ]
    if series.node_features:
        in_namespace.append(_right("nfd.k8s-sigs.io", "nodefeatures", f"{_READ} create update"))
    return [*granted, *(right._replace(namespaced=True) for right in in_namespace)]


def _right(group: str, resources: str, verbs: str, needed: str = "") -> Right:
    return Right(group, resources, verbs, spare=" ".join(verb for verb in verbs.split() if verb not in needed.split()))
