"""The record of a loss, and the entries with which a change declares losses to be intended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from cdk8s_gpu.analysis.diff.pairing import ClusterPair, ClusterSide
from cdk8s_gpu.analysis.finding import Finding
from cdk8s_gpu.model import ConfigError, shown
from cdk8s_gpu.model.manifests import mapping_at

LossKind = Literal[
    "agent", "controller", "resource", "gate", "eviction", "outage", "repartition", "skipped-release", "cluster"
]

LOSS_KINDS: tuple[LossKind, ...] = get_args(LossKind)
"""The kinds of loss, in the order of reports. Users write these words in their entries."""

_ANNOTATION = "cdk8s-gpu/accept-losses"
_NAMED_KEYS = {
    "agent": "{name}",
    "controller": "{name}",
    "resource": "resource/{name}",
    "cluster": "cluster@{name}",
}


@dataclass(frozen=True)
class Loss(Finding):
    """Something that a change takes from one pool's nodes or jobs. If it is an error, it fails until it is accepted.

    The subject is the DaemonSet, controller, resource or cluster that is lost. Other kinds have none. `nodes` holds the
    names of the nodes, or that of a declared pool. It is empty if neither is known. `cause` is the kind of loss that
    this one follows from, whose entry accepts both.
    """

    kind: LossKind = "agent"
    pool: str = ""
    declared: bool = False
    """Whether it holds for a declared pool, and not for live nodes."""
    dropped: bool = False
    """Whether only OLD declares these nodes, so that they may be gone."""
    accepted: str = ""
    """The reason that the change gives for the loss, if it accepts it."""

    @property
    def agent(self) -> str:
        """Returns the `namespace/name` of the DaemonSet that is lost. It is empty for other kinds."""
        place = self.subject.place
        return f"{place.namespace}/{place.name}" if self.kind == "agent" else ""

    @property
    def keys(self) -> list[str]:
        """Returns the keys under which an entry accepts this loss. The first is the one to advise."""
        name = self.subject.place.name
        what = _NAMED_KEYS.get(self.kind, self.kind).format(name=name)
        own = []
        for word in filter(None, (self.cause, what)):
            own += [f"{word}@{self.pool}", word] if self.pool else [word]
        gone = [f"nodes@{self.pool}"] if self.dropped else []
        return gone + own if self.kind == "agent" else own + gone

    @property
    def fails(self) -> bool:
        return self.severity == "error" and not self.accepted


def accept(found: Sequence[tuple[ClusterPair, Sequence[Loss]]]) -> Iterator[tuple[list[Loss], list[str]]]:
    """Yields each cluster's losses with their acceptances, and a note on each of its entries that has no effect.

    An entry counts only in the change that adds it. A removed cluster has no entries, so any other may accept that.
    """
    entries = [_Entries(pair) for pair, _ in found]
    accepted = []
    for (pair, losses), own in zip(found, entries, strict=True):
        judges = entries if pair.is_removed else [own]
        accepted.append([replace(loss, accepted=max(judge.reason_for(loss) for judge in judges)) for loss in losses])
    for (pair, _), losses, own in zip(found, accepted, entries, strict=True):
        yield losses, [] if pair.is_added else own.notes()


def how_to_accept(losses: Sequence[Loss], pair: ClusterPair) -> str:
    """Returns one remedy for several losses: the entries that accept them, and where to put those."""
    keys = sorted({loss.keys[0] for loss in losses})
    condition = "if these nodes are gone" if keys[0].startswith("nodes@") else "if that is intended"
    side = pair.old if pair.is_removed else pair.new
    if side.facts and side.facts.gpu_cluster and pair.old.is_output:
        entries = ", ".join(f'"{key}": "REASON"' for key in keys)
        whom = "any remaining GpuCluster" if pair.is_removed else "the GpuCluster"
        return f"{condition}, give {whom} accept_losses={{{entries}}}"
    lines = " and ".join(f'"{key}: REASON"' for key in keys)
    return f"{condition}, put {lines} in the annotation {_ANNOTATION} of any object"


class _Entries:
    """The entries that one cluster states in NEW, and what has become of each."""

    def __init__(self, pair: ClusterPair) -> None:
        stated = dict(_in_annotations(pair.new, strict=True)) | _in_facts(pair.new)
        earlier = dict(_in_annotations(pair.old, strict=False)) | _in_facts(pair.old)
        self._void = {}
        for key, reason in stated.items():
            if earlier.get(key) == reason:
                self._void[key] = "is from an earlier change. To renew it, give a new reason"
        if pair.old.manifests and not pair.old.is_output:
            # A cluster or a Helm release holds no facts, so against those an old entry would always look new.
            self._void |= dict.fromkeys(_in_facts(pair.new), "counts only against an earlier output of the app")
        self._added = {key: reason for key, reason in stated.items() if key not in self._void}
        self._notes = dict.fromkeys(self._added, "matches no loss")

    def reason_for(self, loss: Loss) -> str:
        """Returns the reason of the entry that accepts the loss. It is empty if none does."""
        reason = next((self._added[key] for key in loss.keys if key in self._added), "")
        for key in loss.keys:
            if reason and key in self._added:
                self._notes.pop(key, None)
            elif not reason and key in self._void:
                self._notes[key] = self._void[key]
        return reason

    def notes(self) -> list[str]:
        return [f"The acceptance {shown(key)} {note}." for key, note in self._notes.items()]


def _in_facts(side: ClusterSide) -> dict[str, str]:
    return dict(side.facts.accept_losses or {}) if side.facts else {}


def _in_annotations(side: ClusterSide, *, strict: bool) -> Iterator[tuple[str, str]]:
    """Yields the key and the reason of each line. With `strict`, a line that gives no reason is refused."""
    for manifest in side.manifests:
        text = str(mapping_at(manifest.body, "metadata", "annotations").get(_ANNOTATION) or "")
        for line in filter(str.strip, text.splitlines()):
            key, _, reason = (part.strip() for part in line.partition(":"))
            if key and reason:
                yield key, reason
            elif strict:
                raise ConfigError(
                    f"{manifest.file}:{manifest.line}: the annotation {_ANNOTATION} has the line {shown(line)}. "
                    "Write `KEY: reason`, with the key that `diff` prints."
                )
