"""Works out what applying one cluster's new manifests does to each object, and whether its pods restart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from cdk8s_gpu.analysis.diff.agent_changes import AgentChanges
from cdk8s_gpu.analysis.diff.applied import after_apply, keep_leftovers, last_applied
from cdk8s_gpu.analysis.diff.data import (
    CONFIG_MAP,
    CRD,
    NAMESPACE,
    POD,
    SECRET,
    config_references,
    containers,
    group_and_kind,
    mounts_of,
    pod_spec,
    same,
)
from cdk8s_gpu.analysis.diff.fields import Difference, describe, differences, dotted, file_changes, is_file, new_version
from cdk8s_gpu.analysis.diff.immutable import refusals, refused_empty_maps
from cdk8s_gpu.analysis.diff.pairing import Identity, ObjectsById, crds_by_kind
from cdk8s_gpu.analysis.diff.privileges import gained_privileges
from cdk8s_gpu.analysis.diff.stored import custom_schema, stored
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.manifests import Json, dig, mapping_at, mappings_at
from cdk8s_gpu.model.secrets import Hide, masked, numbered_masks

Effect = Literal["recreate", "restarts", "unknown", "removed", "added", "updated"]

EFFECTS: tuple[Effect, ...] = get_args(Effect)
"""The effects, with the gravest first."""

ROLLING = (("apps", "DaemonSet"), ("apps", "Deployment"), ("apps", "StatefulSet"))
"""The kinds whose controller replaces the pods when their template changes."""

_DELETION_NOTES = {
    CRD: ["deleting it deletes every resource of its kind"],
    NAMESPACE: ["deleting it deletes everything in it"],
}
_PATHS_SHOWN = 5


@dataclass
class Change:
    """What happens to one object."""

    identity: Identity
    effect: Effect
    notes: list[str] = field(default_factory=list)
    """The reasons for the effect, and what follows from it."""
    privileges: list[str] = field(default_factory=list)
    """The privileges that the object gains."""
    fields: list[str] = field(default_factory=list)
    """A line for each field that differs."""
    portable_fields: list[str] = field(default_factory=list)
    """The same lines as `fields`, but without an image's registry, which differs from cluster to cluster."""
    replaces_pods: bool = False
    """Whether the apply, or the recreation, replaces running pods with no further step."""
    pods: Counter[str] = field(default_factory=Counter)
    """How many pods `restart`, `start` and `stop`. It is empty unless the nodes are known."""
    new_images: list[str] = field(default_factory=list)
    """Each image as `name old -> new`, if nothing changes but images' versions and the labels that state them."""
    label_keys: list[str] = field(default_factory=list)
    """The keys of the changed labels, if nothing changes but the object's own labels."""
    source: Manifest | None = None
    """The object in NEW, with its file and line."""


def changes_between(old: ObjectsById, new: ObjectsById, agents: Sequence[AgentChanges] = ()) -> list[Change]:
    """Returns a change for each object that has one, in the order of `new` and then of `old`."""
    crds = crds_by_kind([*old.values(), *new.values()])
    changes: dict[Identity, Change] = {}
    edited_configs: dict[Identity, list[Difference]] = {}
    for identity, manifest in new.items():
        if identity not in old:
            changes[identity] = Change(identity, "added", privileges=gained_privileges({}, stored(manifest)))
        elif not same(manifest, old[identity]):
            kind = group_and_kind(manifest)
            change, changed = _update(identity, old[identity], manifest, crds.get(kind), agents)
            if change.fields or change.notes:
                changes[identity] = change
            if changed and kind in (CONFIG_MAP, SECRET):
                edited_configs[identity] = changed
    for identity, manifest in old.items():
        if identity not in new:
            changes[identity] = Change(identity, "removed", [*_DELETION_NOTES.get(group_and_kind(manifest), ())])
    if edited_configs:
        _note_stale_readers(edited_configs, old, new, changes)
    return list(changes.values())


def _update(
    identity: Identity, old: Json, new: Json, crd: Json | None, agents: Sequence[AgentChanges]
) -> tuple[Change, list[Difference]]:
    """Returns the change to an object that is on both sides, and the differences that the change describes."""
    kind = group_and_kind(new)
    before, after = stored(old, crd), stored(new, crd)
    change = Change(identity, "updated", notes=keep_leftovers(old, new, before, after))
    applied = after_apply(old, new)
    if applied is not new:
        written, after = after, stored(applied, crd)
        keep_leftovers(old, applied, before, after)
        change.notes += _left_by_apply(old, written, after)
    hide = numbered_masks()
    if not same(before, after):
        change.privileges = gained_privileges(before, after)
        before, after = masked(before, hide=hide), masked(after, hide=hide)
    changed = [difference for difference in differences(before, after) if _is_significant(kind, difference)]
    changed = [one for one in changed if not any(agent.is_idle(before, after, one) for agent in agents)]
    described = _describe_fields(change, changed, kind, hide)

    if reasons := refusals(before, after, changed, custom_schema(new, crd)) or refused_empty_maps(before, new):
        change.effect, change.replaces_pods = "recreate", True
        change.notes.append(f"the API server refuses this update: {' and '.join(reasons)}")
        change.notes += _DELETION_NOTES.get(kind, ())
        return change, described

    delay = _rollout_delay(after, changed)
    if delay:
        change.notes.append(delay)
    if _makes_new_revision(after, changed):
        change.effect, change.replaces_pods = "restarts", not delay
    if not (change.notes or change.privileges):
        _mark_if_routine(change, described)
    return change, described


def _is_significant(kind: tuple[str, str], difference: Difference) -> bool:
    """Returns False if only a quantity's unit changes, unless the controller compares its template as text."""
    compares_text = kind in (("apps", "DaemonSet"), ("apps", "StatefulSet")) and difference.under("spec.template")
    return compares_text or not difference.same_amount


def _describe_fields(change: Change, changed: list[Difference], kind: tuple[str, str], hide: Hide) -> list[Difference]:
    """Adds lines for the differences to the change, and returns those that are more than another spelling."""
    respelt = set()
    shown = {difference.outermost.path: difference.outermost for difference in changed}
    for path, difference in shown.items():
        if kind == CONFIG_MAP and is_file(difference):
            lines = list(file_changes(difference, hide))
        else:
            lines = [describe(difference, secret=kind == SECRET and difference.under("data"))]
        version = new_version(difference)
        change.fields += lines
        change.portable_fields += [f"{dotted(path)}: {version}"] if version else lines
        if not lines:
            respelt.add(path)
    return [difference for difference in changed if difference.path not in respelt]


def _mark_if_routine(change: Change, changed: list[Difference]) -> None:
    """Records a change of labels alone, or of images' versions alone, so that reports can shorten it."""
    if all(difference.under("metadata.labels.*") for difference in changed):
        change.label_keys = [difference.path[2] for difference in changed]
    version_label = ("labels", "app.kubernetes.io/version")
    versions = {new_version(difference) for difference in changed if difference.path[-2:] != version_label}
    if all(versions):
        change.new_images = sorted(versions)


def _left_by_apply(live: Json, written: Json, applied: Json) -> Iterator[str]:
    """Yields a note on the live fields that stay although NEW lacks them.

    It leaves out Pods and metadata, since admission adds much to a Pod, and tools label what they deploy.
    """
    left = [difference.outermost for difference in differences(written, applied)]
    paths = list(dict.fromkeys(dotted(difference.path) for difference in left if not difference.under("metadata")))
    if not paths or group_and_kind(live) == POD:
        return
    if len(paths) > _PATHS_SHOWN:
        paths = [*paths[:_PATHS_SHOWN], f"{len(paths) - _PATHS_SHOWN} more"]
    note = f"kubectl apply leaves what the cluster has and NEW does not: {listed(paths)}"
    yield note if last_applied(live) else f"{note}. If Helm or Flux set it, they would remove it"


def _makes_new_revision(after: Json, changed: Sequence[Difference]) -> bool:
    kind = group_and_kind(after)
    if kind == POD:
        return any(difference.under("spec.containers.*.image") for difference in changed)
    if kind not in ROLLING or dig(after, "spec", "paused"):
        return False
    return any(difference.under("spec.template") for difference in changed)


def _rollout_delay(after: Json, changed: Sequence[Difference]) -> str:
    """Returns why running pods do not get a changed template now. It is empty if they do, or if none changes."""
    kind = group_and_kind(after)
    if kind == ("batch", "CronJob") and any(difference.under("spec.jobTemplate") for difference in changed):
        return "the change takes effect with the next Job"
    in_template = [difference for difference in changed if difference.under("spec.template")]
    if not in_template:
        return ""
    if kind in (("apps", "ReplicaSet"), ("", "ReplicationController")):
        return "only pods that are created later get the change"
    if kind not in ROLLING:
        return ""
    if dig(after, "spec", "paused"):
        return "the Deployment is paused: its pods restart when it is resumed"
    if dig(after, "spec", "updateStrategy", "type") == "OnDelete":
        return "the update strategy is OnDelete: each pod restarts only when you delete it"
    if kind == ("apps", "DaemonSet") and all(difference.same_amount for difference in in_template):
        return "only units change: the controller records a new revision, but running pods stay"
    return ""


def _note_stale_readers(
    configs: dict[Identity, list[Difference]], old: ObjectsById, new: ObjectsById, changes: dict[Identity, Change]
) -> None:
    """Notes on each edited ConfigMap and Secret which workloads read a changed key and do not restart."""
    readers: dict[tuple[str, str], ObjectsById] = {}
    for identity, workload in new.items():
        is_running = identity in old and dig(workload, "spec", "replicas") != 0
        restarts = identity in changes and changes[identity].replaces_pods
        if is_running and not restarts and identity.kind not in ("CronJob", "Job"):
            for _, name, _ in config_references(pod_spec(workload)):
                readers.setdefault((identity.namespace, name), {})[identity] = workload
    for config, changed in configs.items():
        keys = [one.path[1] for one in changed if one.under("data.*") or one.under("binaryData.*")]
        for identity, workload in readers.get((config.namespace, config.name), {}).items():
            keys_read = list(_keys_read(pod_spec(workload), config))
            if any(None in keys_read or key in keys_read for key in keys):
                note = f"{identity} reads it and does not restart: its pods may go on using the old content"
                changes[config].notes.append(note)


def _keys_read(pod: Json, config: Identity) -> Iterator[object]:
    """Yields the keys of a ConfigMap or Secret that a pod reads. `None` stands for every key."""
    source_field = "secret" if config.kind == "Secret" else "configMap"
    for volume in mappings_at(pod, "volumes"):
        sub_paths = [mount.get("subPath") for mount in mounts_of(pod, volume)]
        for holder in (volume, *mappings_at(volume, "projected", "sources")):
            source = mapping_at(holder, source_field)
            if sub_paths and source.get("name", source.get("secretName")) == config.name:
                yield from [item.get("key") for item in mappings_at(source, "items")] or sub_paths
    for container in containers(pod):
        for source in mappings_at(container, "envFrom"):
            if dig(source, f"{source_field}Ref", "name") == config.name:
                yield None
        for variable in mappings_at(container, "env"):
            reference = mapping_at(variable, "valueFrom", f"{source_field}KeyRef")
            if reference.get("name") == config.name:
                yield reference.get("key")
