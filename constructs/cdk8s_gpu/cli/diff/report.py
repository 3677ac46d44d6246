"""The report of `diff`: first what fails, then what changes for the pools, and then what happens to each object."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cdk8s_gpu.analysis.diff import EFFECTS, Change, ClusterDiff, Loss, PoolChange, how_to_accept
from cdk8s_gpu.analysis.reading import Unread
from cdk8s_gpu.analysis.reading.unread import unread_sentence
from cdk8s_gpu.cli.diff import grouping
from cdk8s_gpu.cli.report import Annotation, Entry, EntryList, Level, Part, Remarks, Report, Span, Table
from cdk8s_gpu.cli.report.fleet import cluster_list, some, versions_table
from cdk8s_gpu.model import Json, counted
from cdk8s_gpu.model.manifests import REPORT_FILE
from cdk8s_gpu.model.secrets import masked

_FIELDS_SHOWN = 20
_CLUSTERS_SHOWN = 20
_COUNTED_AS = {"recreate": "to recreate", "restarts": "to restart", "unknown": "of unknown effect"}
_LEVELS: dict[str, Level] = {
    "recreate": "error",
    "unknown": "warning",
    "pending": "warning",
    "resource": "notice",
    "health": "notice",
}
_COLOURS = {
    "restarts": "yellow",
    "unknown": "yellow",
    "pending": "yellow",
    "resource": "yellow",
    "health": "yellow",
    "lost": "yellow",
    "removed": "magenta",
    "added": "green",
    "updated": "cyan",
}

_LOSSES = {
    "agent": ("lost", "{name}"),
    "controller": ("lost", "{name} may have no node to run on"),
    "resource": ("lost", "{name} is no longer advertised"),
    "gate": ("gate", "a gate loses what it depends on"),
    "eviction": ("eviction", "GPU pods are evicted"),
    "outage": ("outage", "new GPU pods cannot start for a time"),
    "repartition": ("layout", "the GPUs are repartitioned"),
    "skipped-release": ("release", "the operator skips a series"),
    "cluster": ("lost", "the cluster {name} is removed"),
}
"""The label and the title of each kind of loss."""

_Entries = list[tuple[list[ClusterDiff], Entry]]
"""Entries, each with the clusters that it holds for."""


class DiffReport(Report):
    """The result of comparing one cluster or a fleet."""

    command = "diff"
    has_title = False

    def __init__(self, diffs: Sequence[ClusterDiff], unread: Sequence[Unread]) -> None:
        self.diffs, self.unread = diffs, unread
        self.is_fleet = len(diffs) > 1
        self.added = [diff.pair.name for diff in diffs if diff.pair.is_added]
        self.removed = [diff.pair.name for diff in diffs if diff.pair.is_removed]

    def fails(self) -> bool:
        return any(diff.fails for diff in self.diffs)

    def summary(self) -> str:
        changes = [change for diff in self.diffs for change in diff.changes]
        sentences = [self._count_objects(changes)]
        if pods := _all_pods(changes):
            sentences.append(_pods_text(pods))
        sentences += _count_losses(self.diffs)
        return ". ".join(sentences) + "." + unread_sentence(self.unread)

    def leading_parts(self) -> Iterator[Part]:
        return self._lists(self._failures())

    def text_parts(self) -> Iterator[Part]:
        failures, statements = self._failures(), self._statements()
        if self.is_fleet:
            yield from self._lists(failures)
        lines = [Span(f"{title}: {some(names, _CLUSTERS_SHOWN)}", bold=True) for title, names in self._cluster_lists()]
        yield Remarks(lines, spaced=True)
        yield from self._lists(statements if self.is_fleet else failures + statements)
        if self.is_fleet:
            yield self._versions(complete=False)
        for heading, entries in self._by_heading(self._object_entries(failing=False)).items():
            yield EntryList(heading, entries, "object")
        yield self._unread_part()

    def markdown_parts(self) -> Iterator[Part]:
        for title, names in self._cluster_lists():
            line: list[str | Span] = [f"{title}: ", Span(names[0], code=True)]
            for name in names[1:]:
                line += (", ", Span(name, code=True))
            yield Remarks([line], "list of clusters")
        yield from self._lists(self._statements())
        yield self._unread_part()
        if self.is_fleet and any(diff.changes for diff in self.diffs):
            yield self._versions(complete=True)
        for heading, entries in self._by_heading(self._object_entries(failing=False)).items():
            title = f"Objects: {heading}" if heading else ""
            yield EntryList(title, entries, "object", table_header=("Effect", "Object", "Detail"))

    def as_json(self) -> Json:
        changes, losses, pool_changes, notes = [], [], [], []
        lost: dict[str, list[str]] = {}
        for diff in self.diffs:
            cluster = {"cluster": diff.pair.name} if self.is_fleet else {}
            changes += [_change_as_json(change) | cluster for change in diff.changes]
            losses += [_loss_as_json(loss, diff) | cluster for loss in diff.losses]
            pool_changes += [_pool_change_as_json(change) | cluster for change in diff.pool_changes]
            notes += [{"text": note} | cluster for note in diff.notes]
            for loss in diff.losses:
                if loss.agent:
                    lost.setdefault(loss.agent, []).extend(loss.nodes)
        losses.sort(key=lambda loss: not loss["fails"])
        changes.sort(key=lambda change: change["effect"] != "recreate")
        always = {"changes": changes, "lost": {agent: sorted(nodes) for agent, nodes in lost.items()}}
        unless_empty = {
            "meaning": pool_changes,
            "notes": notes,
            "added_clusters": self.added,
            "removed_clusters": self.removed,
            "versions": {
                diff.pair.name: diff.new_versions for diff in self.diffs if self.is_fleet and diff.new_versions
            },
            "unread": masked(
                [{"object": str(part), "problem": part.problem, "remedy": part.remedy} for part in self.unread]
            ),
        }
        return (
            ({"losses": losses} if losses else {})
            | always
            | {key: value for key, value in unless_empty.items() if value}
        )

    def _count_objects(self, changes: Sequence[Change]) -> str:
        touched = sum(bool(diff.changes or diff.pool_changes or diff.losses) for diff in self.diffs)
        if not changes:
            return "No object changes" if touched else "No changes"
        effects = Counter(change.effect for change in changes)
        counts = [f"{effects[effect]:,} {_COUNTED_AS.get(effect, effect)}" for effect in EFFECTS if effect in effects]
        where = f" in {touched:,} of {counted(len(self.diffs), 'cluster')}" if self.is_fleet else ""
        return f"{counted(len(changes), 'object')}{where}: {', '.join(counts)}"

    def _cluster_lists(self) -> Iterator[tuple[str, list[str]]]:
        """Yields a title and the names of the new clusters, and the same for the removed ones."""
        for adjective, names in (("New", self.added), ("Removed", self.removed)):
            if names:
                yield f"{adjective} {'cluster' if len(names) == 1 else 'clusters'}", names

    def _loss_entries(self, *, failing: bool) -> _Entries:
        groups = grouping.shared_losses(self.diffs)
        return [(diffs, _loss_entry(losses, diffs[0])) for diffs, losses in groups if losses[0].fails == failing]

    def _failures(self) -> _Entries:
        """Returns what fails. Each loss comes with the entry that accepts it."""
        return self._loss_entries(failing=True) + self._object_entries(failing=True)

    def _statements(self) -> _Entries:
        """Returns what else changes for the pools."""
        found = self._loss_entries(failing=False)
        for diffs, notes in grouping.shared_notes(self.diffs):
            found.append((diffs, Entry("note", notes[0])))
        for clusters in self._existing_then_added():
            for diffs, changes in grouping.shared_pool_changes(clusters):
                found.append((diffs, _pool_entry(changes, diffs[0])))
        return found

    def _lists(self, found: _Entries) -> Iterator[Part]:
        for heading, entries in self._by_heading(found).items():
            yield EntryList(heading, entries, "statement")

    def _object_entries(self, *, failing: bool) -> _Entries:
        """Returns the entries of the objects that must be recreated, or those of all others."""
        found: _Entries = []
        for clusters in self._existing_then_added():
            for diffs, changes in grouping.shared_changes(clusters):
                if (changes[0].effect == "recreate") == failing:
                    found.append((diffs, _object_entry(changes)))
        relabelled = [diff for diff in self.diffs if any(change.label_keys for change in diff.changes)]
        if relabelled and not failing:
            found.append((relabelled, _labels_entry(relabelled)))
        return found

    def _existing_then_added(self) -> tuple[list[ClusterDiff], list[ClusterDiff]]:
        """Returns the clusters that are reported in detail. New ones come last, since they have nothing to lose."""
        existing = [diff for diff in self.diffs if not (diff.pair.is_added or diff.pair.is_removed)]
        return existing, [diff for diff in self.diffs if diff.pair.is_added]

    def _by_heading(self, found: _Entries) -> dict[str, list[Entry]]:
        """Returns the entries under the headings that name their clusters. With one cluster, the heading is empty."""
        sections: dict[str, list[Entry]] = {}
        for diffs, entry in found:
            heading = self._heading([diff.pair.name for diff in diffs])
            colour = "red" if entry.level == "error" else _COLOURS.get(entry.label)
            sections.setdefault(heading, []).append(entry._replace(colour=colour))
        return sections

    def _heading(self, names: Sequence[str]) -> str:
        if not self.is_fleet:
            return ""
        if not any(names):
            return "Files outside the clusters"
        listing = cluster_list([name or "other files" for name in names], len(self.diffs))
        added = " (added)" if names[0] in self.added else ""
        return f"Cluster {listing}{added}" if len(names) == 1 else f"In {listing}{added}"

    def _versions(self, *, complete: bool) -> Table:
        """Returns the table of versions. Unless it is `complete`, it has only the agents whose version changes."""
        changing = set()
        by_cluster = {}
        for diff in self.diffs:
            versions = by_cluster[diff.pair.name] = dict(diff.new_versions)
            for agent, version in diff.new_versions.items():
                old = diff.old_versions.get(agent, version)
                if old != version:
                    versions[agent] = f"{old} -> {version}"
                    changing.add(agent)
        if not complete:
            for name, versions in by_cluster.items():
                by_cluster[name] = {agent: version for agent, version in versions.items() if agent in changing}
        return versions_table(by_cluster.items(), len(self.diffs), every_name=complete)

    def _unread_part(self) -> Part:
        lines: list[list[str | Span]] = []
        annotations = []
        for part in self.unread:
            advice = f": {masked(part.problem)} {masked(part.remedy)}"
            lines.append([Span("unread-input", code=True), ": ", Span(str(part), code=True), advice])
            annotations.append(Annotation("warning", "unread-input", [f"{part}{advice}"]))
        return Remarks(lines, "unread input", annotated=annotations)


def _count_losses(diffs: Sequence[ClusterDiff]) -> list[str]:
    """Returns the summary's sentences on how many nodes and pools lose an agent, and on each other kind of loss."""
    losses = [loss for diff in diffs for loss in diff.losses]
    nodes = pools = 0
    for diff in diffs:
        nodes += len({node for loss in diff.losses if loss.agent and not loss.declared for node in loss.nodes})
        pools += len({loss.pool for loss in diff.losses if loss.agent and loss.declared})
    sentences = []
    for noun, count in (("node", nodes), ("pool", pools)):
        if count:
            sentences.append(f"{counted(count, noun)} {'loses' if count == 1 else 'lose'} an agent")
    if count := sum(not loss.nodes for loss in losses if loss.agent):
        sentences.append(f"{counted(count, 'agent')} {'is' if count == 1 else 'are'} lost")
    for kind in dict.fromkeys(loss.kind for loss in losses if not loss.agent and loss.severity == "error"):
        title = _LOSSES[kind][1].format(name=f"a {kind}") if kind != "cluster" else "a cluster is removed"
        sentences.append(title[0].upper() + title[1:])
    if sentences and all(loss.accepted for loss in losses):
        sentences[-1] += ", as accepted"
    return sentences


def _loss_entry(losses: Sequence[Loss], diff: ClusterDiff) -> Entry:
    loss = losses[0]
    label = _LOSSES[loss.kind][0]
    level: Level
    if loss.accepted:
        label, level, verdict = "accepted", "notice", f"accepted: {loss.accepted}"
    elif loss.fails:
        level, verdict = "error", how_to_accept(losses, diff.pair)
    else:
        level, verdict = "warning", "this is a warning, and does not fail"
    file, line = _place_of_daemon_set(loss.agent, diff)
    return Entry(label, _loss_title(losses), [loss.problem, verdict], level=level, file=file, line=line)


def _loss_title(losses: Sequence[Loss]) -> str:
    loss = losses[0]
    title = _LOSSES[loss.kind][1].format(name=loss.agent or loss.subject.place.name)
    names = sorted(name for loss in losses for name in loss.nodes)
    if loss.declared:
        return f"{some(list(dict.fromkeys(names)))}: {title}"
    if names:
        title += f" on {counted(len(names), 'node')} ({some(names)})"
    pools = sorted({loss.pool for loss in losses if loss.pool})
    return f"{some(pools)}: {title}" if pools else title


def _place_of_daemon_set(key: str, diff: ClusterDiff) -> tuple[str | None, int | None]:
    """Returns the file and line of a DaemonSet that is edited. For any other it returns the placement report."""
    for change in diff.changes:
        if change.source and change.identity.kind == "DaemonSet" and change.identity.key == key:
            return change.source.file, change.source.line
    return _placement_report(diff), None


def _placement_report(diff: ClusterDiff) -> str | None:
    """Returns the path of the file in which a reviewer sees what each pool gets, if NEW has one."""
    return str(Path(diff.pair.new.folder, REPORT_FILE)) if diff.pair.new.facts else None


def _pool_entry(changes: Sequence[PoolChange], diff: ClusterDiff) -> Entry:
    topic, title = changes[0].topic, changes[0].text
    if pods := sum(change.pods for change in changes):
        uncounted = "" if all(change.pods for change in changes) else ", and those of the declared pools"
        title += f" ({counted(pods, 'pod')}{uncounted})"
    if places := sorted({change.where for change in changes if change.where}):
        title = f"{some(places)}: {title}"
    return Entry(topic, title, level=_LEVELS.get(topic), file=_placement_report(diff))


def _object_entry(changes: Sequence[Change]) -> Entry:
    change = _merged(changes)
    names = sorted({member.identity.name for member in changes})
    title = str(change.identity) if len(names) == 1 else f"{counted(len(changes), 'workload')}: {some(names, 3)}"
    fields = change.fields
    more = len(fields) - _FIELDS_SHOWN
    if more > 1:
        fields = [*fields[:_FIELDS_SHOWN], f"and {more:,} more fields, which --format json lists"]
    file, line = (change.source.file, change.source.line) if change.source else (None, None)
    level = _LEVELS.get(change.effect)
    return Entry(change.effect, title, _remarks(change), fields, level, file, line, title_is_code=True)


def _merged(changes: Sequence[Change]) -> Change:
    """Returns what several clusters' changes have in common, with the sum of their pods."""
    first = changes[0]
    identity, fields = first.identity, first.fields
    if any(change.identity.namespace != identity.namespace for change in changes):
        identity = identity._replace(namespace="*")
    if any(change.fields != fields for change in changes):
        fields = [f"image {image}" for image in first.new_images] or first.portable_fields
    return replace(first, identity=identity, fields=fields, pods=_all_pods(changes))


def _labels_entry(diffs: Sequence[ClusterDiff]) -> Entry:
    """Returns one entry for all the objects in which only labels change."""
    changes = [change for diff in diffs for change in diff.changes if change.label_keys]
    keys = sorted({key for change in changes for key in change.label_keys})
    objects = str(changes[0].identity) if len(changes) == 1 else counted(len(changes), "object")
    return Entry("labels", f"{objects}: only labels change ({some(keys)})")


def _remarks(change: Change) -> list[str]:
    remarks = list(change.notes)
    if change.pods:
        remarks.append(_pods_text(change.pods))
    return remarks + [f"gains: {privilege}" for privilege in change.privileges]


def _all_pods(changes: Sequence[Change]) -> Counter[str]:
    return sum((change.pods for change in changes), Counter[str]())


def _pods_text(pods: Counter[str]) -> str:
    """Returns a text such as `2 pods restart, 1 pod stops`."""
    parts = []
    for verb in ("restart", "start", "stop"):
        if count := pods[verb]:
            parts.append(f"{counted(count, 'pod')} {verb}{'s' if count == 1 else ''}")
    return ", ".join(parts)


def _change_as_json(change: Change) -> Json:
    detail = "; ".join([*_remarks(change), *change.fields])
    return {"object": str(change.identity), "effect": change.effect, "detail": detail}


def _loss_as_json(loss: Loss, diff: ClusterDiff) -> Json:
    return {
        "kind": loss.kind,
        "text": _loss_title([loss]),
        "fails": loss.fails,
        "key": loss.keys[0],
        "remedy": how_to_accept([loss], diff.pair) if loss.fails else "",
        "agent": loss.agent,
        "pool": loss.pool,
        "nodes": loss.nodes,
        "reason": loss.problem,
        "accepted": loss.accepted,
    }


def _pool_change_as_json(change: PoolChange) -> Json:
    return {"topic": change.topic, "text": change.text, "pool": change.where, "pods": change.pods}
