"""What `check` does for a whole GitOps repository, which may hold many clusters, templates and other software."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import Finding, Place
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Workload
from cdk8s_gpu.analysis.reading.inputs import Input
from cdk8s_gpu.analysis.reading.kustomization import kustomization_in
from cdk8s_gpu.cli.report.fleet import some
from cdk8s_gpu.model.manifests import STAGES
from cdk8s_gpu.model.placeholders import has_placeholder
from cdk8s_gpu.model.vendors import VENDORS

_DUPLICATE, _UNREAD = "duplicate-object", "unread-input"
_NEED_ONE_CLUSTER = (_DUPLICATE, "second-plugin", "second-agent", "selector-overlap", "host-port", "missing-reference")
"""The checks whose findings on two objects hold only if both go to the same cluster."""
_OF_ABSENCE = ("unwritten-label", "runtime-class")
"""The checks that can find something missing from the input which another agent's chart would bring."""
_NOT_APPLIED = re.compile(r"examples?|samples?|tests|testdata|docs?|_?archived?")
_UNQUOTED_FIELDS = ("tolerations", "ports")
"""Findings rest on these fields without quoting their values."""
_DECIDING_FIELDS = (*_UNQUOTED_FIELDS, "nodeSelector", "affinity", "resources", "securityContext", "image")
_FOLDED = {_UNREAD: "Not looked into", _DUPLICATE: "Defined in several places, perhaps for different clusters"}
"""How the line starts that stands for all of a check's warnings on other software."""


class Arranged(NamedTuple):
    """One cluster's findings, as a report shows them."""

    every: list[Finding]
    shown: list[Finding]
    """Those that people see in full."""
    folded: list[str]
    """A line for each kind of warning on other software, of which a repository can have hundreds."""


class Repository:
    """Says which findings on some input are in doubt, and which concern GPUs."""

    def __init__(self, found: Input, paths: Sequence[str], catalogue: Catalogue) -> None:
        self._found = found
        self._roots = [f"{Path(path)}/" for path in paths]
        images = (name for program in catalogue.programs for name in program.image_names)
        words = ("nfd", "node-feature-discovery", "dra", "device-plugin", *VENDORS, *images)
        self._words = re.compile(rf"gpu|\b({'|'.join(map(re.escape, words))})s?\b")

    def is_in_doubt(self, finding: Finding) -> bool:
        """Returns whether something that the input does not show may well make the finding untrue."""
        parties = [party for party in (finding.subject, finding.changes, *finding.others) if party]
        files = {party.place.file or "" for party in parties}
        if has_placeholder(finding.problem) or not files.isdisjoint(self._found.patched_files):
            return True
        if any(map(self._is_example, files)):
            return True
        if any(isinstance(party, Workload) and has_unknown_values(party, _UNQUOTED_FIELDS) for party in parties):
            return True
        if (finding.cause or finding.check) in _OF_ABSENCE:
            return not (finding.others or finding.changes) and self._has_unread_agents
        if finding.check == _DUPLICATE and len(set(map(_folder_of, files))) > 1:
            return True
        if finding.check == _DUPLICATE and len(files) > 1 and all(map(self._is_loose, files)):
            return True  # They may be alternatives.
        return finding.check in _NEED_ONE_CLUSTER and len(set(map(self._found.parts.get, files))) > 1

    def is_known(self, finding: Finding) -> bool:
        """Returns False for a finding on a value that is still to be filled in, or on a folder that was read."""
        if finding.check == _UNREAD:
            return (finding.file, finding.line) not in self._found.followed
        return not (finding.check == "invalid-pod" and has_placeholder(finding.problem))

    def arranged(self, inventory: Inventory, findings: Sequence[Finding]) -> Arranged:
        """Returns one cluster's findings with the errors first, and within those and the rest what concerns GPUs."""
        agents = {workload.place for workload in (*inventory.workloads, *inventory.daemon_sets) if workload.program}
        others = {finding for finding in findings if not self._concerns_gpus(finding, agents)}
        ordered = sorted(findings, key=lambda finding: (finding.severity != "error", finding in others))
        shown, lines = ordered, []
        for check, start in _FOLDED.items():
            warnings = [one for one in ordered if one in others and (one.check, one.severity) == (check, "warning")]
            if len(warnings) > 1:
                folded, names = set(warnings), some([warning.object for warning in warnings], 2)
                shown = [finding for finding in shown if finding not in folded]
                lines.append(f"{start}, with no sign of GPUs: {names}. `--format json` has each `{check}` warning.")
        return Arranged(ordered, shown, lines)

    def _is_example(self, file: str) -> bool:
        """Returns whether the file was found below a given path, in a folder whose files are seldom applied."""
        path = Path(file)
        for root in self._roots:
            if path.is_relative_to(root) and not any(part in STAGES for part in path.parts):
                return any(map(_NOT_APPLIED.fullmatch, path.relative_to(root).parts[:-1]))
        return False

    def _is_loose(self, file: str) -> bool:
        """Returns whether the file was found in a deeper folder, which nothing in the input applies as a whole."""
        folder = Path(file).parent
        if file in self._found.parts or folder.name in STAGES:
            return False
        return any(Path(root) in folder.parents and not kustomization_in(Path(root)) for root in self._roots)

    def _concerns_gpus(self, finding: Finding, agents: set[Place]) -> bool:
        place = finding.subject.place
        return place in agents or not place.file or self._speaks_of_gpus(f"{place.name} {place.file} {finding.problem}")

    def _speaks_of_gpus(self, text: str) -> bool:
        return bool(self._words.search(self._relative(text).lower().replace("_", "-")))

    def _relative(self, text: str) -> str:
        """Returns the text without the given paths, whose names say nothing of one file below them."""
        for root in self._roots:
            text = re.sub(rf"(?<![\w./-]){re.escape(root)}", "", text)
        return text

    @functools.cached_property
    def _has_unread_agents(self) -> bool:
        installers = (unread for unread in self._found.unread if unread.kind != "File")
        return any(self._speaks_of_gpus(f"{unread.name} {unread.problem}") for unread in installers)


def has_unknown_values(workload: Workload, fields: Sequence[str] = _DECIDING_FIELDS) -> bool:
    """Returns whether a placeholder stands in one of these fields of the workload."""
    return has_placeholder(str([*_values_of(workload.source.original, fields)]))


def _values_of(data: object, keys: Sequence[str]) -> Iterator[object]:
    if isinstance(data, list):
        for entry in data:
            yield from _values_of(entry, keys)
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from [value] if key in keys else _values_of(value, keys)


def _folder_of(file: str) -> Path:
    """Returns the file's folder. A cluster's stage folders count as one."""
    folder = Path(file).parent
    return folder.parent if folder.name in STAGES else folder
