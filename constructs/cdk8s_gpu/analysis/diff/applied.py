"""Works out which values stay in the cluster after `kubectl apply`, although the new manifest leaves them out.

An apply removes only what the last apply set. What the server, a controller or a person added stays.
"""

import json
from collections.abc import Iterator
from typing import Any

from cdk8s_gpu.analysis.diff.data import POD, containers, group_and_kind, pod_spec, pod_template
from cdk8s_gpu.analysis.diff.stored import LAST_APPLIED, schema_of
from cdk8s_gpu.model.manifests import Json, dig, mapping_at, mappings_at
from cdk8s_gpu.model.schema import ANYTHING, Schema

_ADMISSION_TOLERATES = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_ALLOCATED = ("clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies", "ipFamilyPolicy")
_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_JOB_LABELS = ("batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", "job-name")


def _is_live(manifest: Json) -> bool:
    """Returns whether the object was read from a cluster."""
    return bool(dig(manifest, "metadata", "uid"))


def after_apply(old: Json, new: Json) -> Json:
    """Returns `new` with the fields that others set in the live object `old`. Otherwise it returns `new` itself."""
    if not _is_live(old) or _is_live(new):
        return new
    merged: Json = _merged(last_applied(old), old, new, schema_of(new) or ANYTHING, "")
    if group_and_kind(new) == POD and (own := mappings_at(new, "spec", "tolerations")):
        # Admission puts these back after the apply has replaced the list.
        live = mappings_at(old, "spec", "tolerations")
        added = [one for one in live if one.get("key") in _ADMISSION_TOLERATES and one not in own]
        merged["spec"] = {**mapping_at(merged, "spec"), "tolerations": [*own, *added]}
    return merged


def last_applied(live: Json) -> Any:
    """Returns the manifest that kubectl last applied. It is None after Helm or a server-side apply."""
    try:
        return json.loads(dig(live, "metadata", "annotations", LAST_APPLIED))
    except (TypeError, ValueError, RecursionError):
        return None


def _merged(last: Any, live: Any, new: Any, schema: Schema, strategy: str) -> Any:
    """Returns kubectl's three-way merge of the last applied value, the live one and the new one.

    `strategy` is the patch strategy of the field that holds them.
    """
    merge_key = schema.document.get("x-kubernetes-patch-merge-key")
    if merge_key and isinstance(live, list) and isinstance(new, list):
        return _merged_list(last, live, new, merge_key, schema.entries or ANYTHING, strategy)
    if not (isinstance(live, dict) and isinstance(new, dict)) or "replace" in strategy:
        return new
    last = last if isinstance(last, dict) else {}
    # A union, such as a volume's source, drops its other keys as soon as the apply touches it.
    drops_others = "retainKeys" in strategy and any(live.get(key) != value for key, value in new.items())
    merged = {} if drops_others else {key: value for key, value in live.items() if key not in last}
    for key in new:
        inner = dig(schema.document, "properties", key, "x-kubernetes-patch-strategy") or ""
        merged[key] = _merged(last.get(key), live.get(key), new[key], schema.fields.get(key, ANYTHING), inner)
    return merged


def _merged_list(last: Any, live: list[Any], new: list[Any], key: str, schema: Schema, strategy: str) -> list[Any]:
    def name(entry: Any) -> str:
        return str(dig(entry, key))

    was = {name(entry): entry for entry in last} if isinstance(last, list) else {}
    now = {name(entry): entry for entry in live}
    named = set(map(name, new))
    if len(now) < len(live):  # The key is not unique, as when one port number has two protocols.
        return new
    merged = [_merged(was.get(name(entry)), now.get(name(entry)), entry, schema, strategy) for entry in new]
    for index, entry in enumerate(live):
        if name(entry) not in named and name(entry) not in was:
            merged.insert(index, entry)
    return merged


def keep_leftovers(old: Json, new: Json, before: Json, after: Json) -> list[str]:
    """Puts into `after` what an apply keeps from `before`, and returns a note on each surprise.

    `old` and `new` are the manifests as written, `before` and `after` their stored forms.
    """
    _keep_pull_policies(pod_spec(old), pod_spec(new), pod_spec(before), pod_spec(after))
    notes = list(_keep_account(pod_spec(old), pod_spec(new), pod_spec(after)))
    kind = group_and_kind(after)
    manifests = (old, new, before, after)
    if kind == ("", "Service"):
        notes += _keep_addresses(mapping_at(before, "spec"), mapping_at(after, "spec"))
    elif kind == ("batch", "Job"):
        _keep_completions(*(mapping_at(manifest, "spec") for manifest in manifests))
    elif kind == ("apps", "StatefulSet"):
        _keep_partition(*(mapping_at(manifest, "spec", "updateStrategy") for manifest in manifests))
    if _is_live(old):
        _keep_what_others_wrote(before, after)
    return notes


def _patched(key: str, old: Json, new: Json, live: object) -> object:
    """Returns a field's value after the apply. The live value stays if neither manifest has the field."""
    return new.get(key, None if key in old else live)


def _keep_pull_policies(old: Json, new: Json, before: Json, after: Json) -> None:
    """Keeps a pull policy that the server chose, since the server does not choose again for a new tag."""
    written = [one.get("name") for one in (*containers(old), *containers(new)) if one.get("imagePullPolicy")]
    for was in containers(before):
        for container in containers(after):
            if container.get("name") == was.get("name") and was.get("name") not in written:
                container["imagePullPolicy"] = was.get("imagePullPolicy")


def _keep_account(old: Json, new: Json, after: Json) -> Iterator[str]:
    """Keeps the old ServiceAccount. The server stores it under two keys, and refills either from the other."""
    was = old.get("serviceAccountName") or old.get("serviceAccount")
    account = _patched("serviceAccountName", old, new, was) or _patched("serviceAccount", old, new, was)
    if account and account != after.get("serviceAccountName"):
        after["serviceAccountName"] = account
        yield (
            f"the pods keep the ServiceAccount {account}: the server also stores it as serviceAccount. "
            "To change it, set serviceAccountName"
        )


def _keep_addresses(before: Json, after: Json) -> Iterator[str]:
    if after.get("type") == "ExternalName":
        return
    if before.get("clusterIP") == "None" and "clusterIP" not in after:
        yield "the Service stays headless until it is deleted and created again"
    after.update({key: before[key] for key in _ALLOCATED if key in before and key not in after})
    if after.get("type") != "ClusterIP":
        for was in mappings_at(before, "ports"):
            for port in mappings_at(after, "ports"):
                if "nodePort" in was and port.get("name") == was.get("name"):
                    port.setdefault("nodePort", was["nodePort"])


def _keep_completions(old: Json, new: Json, before: Json, after: Json) -> None:
    completions, parallelism = (_patched(key, old, new, before.get(key)) for key in ("completions", "parallelism"))
    after["completions"] = 1 if completions is None and parallelism is None else completions


def _keep_partition(old: Json, new: Json, before: Json, after: Json) -> None:
    if not old.get("type") and _patched("rollingUpdate", old, new, before.get("rollingUpdate")):
        after.setdefault("rollingUpdate", before.get("rollingUpdate"))


def _keep_what_others_wrote(before: Json, after: Json) -> None:
    """Keeps what `kubectl rollout restart` and the Job controller have added to the live object `before`."""
    was, metadata = mapping_at(pod_template(before), "metadata"), mapping_at(pod_template(after), "metadata")
    is_job = group_and_kind(after) == ("batch", "Job")
    for field, keys in (("annotations", (_RESTARTED_AT,)), ("labels", _JOB_LABELS if is_job else ())):
        if kept := {key: value for key, value in mapping_at(was, field).items() if key in keys}:
            metadata[field] = kept | mapping_at(metadata, field)
    if is_job:
        for key in ("podReplacementPolicy", "selector"):
            mapping_at(after, "spec").setdefault(key, dig(before, "spec", key))
        after["metadata"].setdefault("labels", metadata.get("labels"))
