"""The fields in which the cluster's pod template is not the manifests'. No value is ever named."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.diff.data import fingerprint
from cdk8s_gpu.analysis.diff.fields import differences
from cdk8s_gpu.analysis.diff.stored import stored
from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.model import Json

# A webhook that points an image at a mirror may change how it is pulled, too.
_LEFT_ASIDE = ("image", "imagePullPolicy", "imagePullSecrets", "affinity", "nodeSelector")
_CONTAINERS = {"containers": "container", "initContainers": "init container"}
_UNORDERED = ("ports", "tolerations", "volumeMounts")


def template_differences(stated: Workload, live: Workload) -> Iterator[str]:
    """Yields the fields that differ. Both sides count as the API server would store them, so defaults pass."""
    wanted, seen = _parts(stated), _parts(live)
    for title in wanted | seen:
        if title not in wanted or title not in seen:
            yield title
        else:
            fields = wanted[title] | seen[title]
            unlike = (field for field in fields if _differ(wanted[title].get(field), seen[title].get(field)))
            yield from (f"{field} of {title}" for field in unlike)
    # Other tools add annotations, as `kubectl rollout restart` does. A checksum stands for a config.
    checksums = (key for key in live.pod_annotations if key.startswith("checksum/"))
    for key in dict.fromkeys((*stated.pod_annotations, *checksums)):
        if stated.pod_annotations.get(key) != live.pod_annotations.get(key):
            yield f"the pod annotation {key}"
    if set(map(frozenset, stated.terms)) != set(map(frozenset, live.terms)):
        yield "the nodes that it selects"


def _parts(workload: Workload) -> dict[str, Json]:
    """Returns the fields of the pod and of each container, under the words that a finding uses for them."""
    pod = stored({"apiVersion": "v1", "kind": "Pod", "spec": workload.pod})["spec"]
    parts = {}
    for key, noun in _CONTAINERS.items():
        for container in pod.pop(key, ()):
            if pod.get("hostNetwork"):  # Older servers copy each port's number to `hostPort`.
                container["ports"] = [port | {"hostPort": None} for port in container.get("ports", ())]
            container["command line"] = [container.pop(field, None) for field in ("command", "args")]
            parts[f"the {noun} {container.get('name')}"] = _fields(container, "env", "variable")
    return parts | {"the pod": _fields(pod, "volumes", "volume")}


def _fields(body: Json, named_list: str, noun: str) -> Json:
    entries = {f"the {noun} {entry.get('name')}": entry for entry in body.pop(named_list, ())}
    return entries | {
        f"the {key}": sorted(map(fingerprint, value)) if key in _UNORDERED else value
        for key, value in body.items()
        if key not in _LEFT_ASIDE
    }


def _differ(wanted: object, seen: object) -> bool:
    """Returns whether two values differ. An empty mapping counts as absent, since an apply may leave one behind."""
    found = differences(wanted, seen, ("",))
    return any(not field.same_amount and (field.old, field.new) not in ((None, {}), ({}, None)) for field in found)
