"""The result of `check` for a terminal, a pull request or a program."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cdk8s_gpu.analysis.facts.recorded import Facts
from cdk8s_gpu.analysis.finding import with_props
from cdk8s_gpu.analysis.nodes import oldest_kubelet, pools_without_nodes
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.analysis.placement.notes import pool_notes
from cdk8s_gpu.analysis.reading.unread import Unread, unread_sentence
from cdk8s_gpu.cli import check_fleet, fleet
from cdk8s_gpu.cli.check_clusters import Flags, Result
from cdk8s_gpu.cli.check_table import Column, Table
from cdk8s_gpu.cli.github import Annotation, Block
from cdk8s_gpu.cli.output import coloured, markdown_code, markdown_table, markdown_text, text_table
from cdk8s_gpu.model import Json, counted, listed
from cdk8s_gpu.model.manifests import FACTS_FILE
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.model.wording import printable

_COLOURS = {"error": "red", "warning": "yellow", Answer.YES: "green", Answer.MAYBE: "yellow", Answer.NO: None}
_MARKDOWN_COLUMNS = 6


class Report(NamedTuple):
    results: list[Result]
    assumptions: list[str]
    strict: bool = False
    unread: Sequence[Unread] = ()

    def fails(self) -> bool:
        return bool(self.total("error") or (self.strict and self.total("warning")))

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for result in self.results for note in pool_notes(result.placement)))

    def total(self, severity: str) -> int:
        return sum(finding.severity == severity for result in self.results for finding in result.findings)

    def summary(self) -> str:
        found = f"{counted(self.total('error'), 'error')} and {counted(self.total('warning'), 'warning')}"
        objects = counted(sum(len(result.placement.inventory.objects) for result in self.results), "object")
        clusters = f" of {counted(len(self.results), 'cluster')}" if len(self.results) > 1 else ""
        why = " With --strict, a warning fails too." if self.fails() and not self.total("error") else ""
        return f"{found} in {objects}{clusters}.{unread_sentence(self.unread)}{why}"


def assumptions(results: Sequence[Result]) -> list[str]:
    """What was read, inferred or not known, so that a clean result is not taken for more than it is."""
    inferred = list(dict.fromkeys(fact for result in results for fact in _inferred(result)))
    recorded = [list(_recorded(result.facts, result.flags)) for result in results if result.facts]
    if len(results) > 1:
        recorded = [[f"what is stated of {counted(len(recorded), 'cluster')}"]] if recorded else []
    skipped: dict[str, list[str]] = {}
    for result in results:
        known = {
            "--nodes": result.placement.nodes,
            "--platform": result.view.platform,
            "--kubernetes": result.view.kubernetes or oldest_kubelet(result.flags.nodes),
            "--namespace": all(workload.namespace for workload in result.placement.inventory.workloads),
        }
        if missing := [option for option, fact in known.items() if not fact]:
            skipped.setdefault(listed(missing, "or"), []).append(result.cluster)
    return [
        *(f"From {FACTS_FILE}: {', '.join(facts)}." for facts in recorded if facts),
        *([f"From the nodes: {fleet.some(inferred)}."] if inferred else []),
        *(
            ["Nodes are shown as they join, before any agent has labelled them."]
            if results[0].flags.fresh_nodes
            else []
        ),
        *(f"Checks that need {options} were skipped{_where(names, results)}." for options, names in skipped.items()),
    ]


def _inferred(result: Result) -> Iterator[str]:
    if (detected := result.flags.detected) and result.view.platform is detected:
        yield f"platform {detected.name}"
    if not result.view.kubernetes and (kubelet := oldest_kubelet(result.flags.nodes)):
        yield f"Kubernetes {version_text(kubelet)}"


def _recorded(facts: Facts, flags: Flags) -> Iterator[str]:
    """The facts that no flag has replaced."""
    if facts.platform and not flags.platform:
        yield f"platform {facts.platform.name}"
    if facts.kubernetes and not flags.kubernetes:
        yield f"Kubernetes {facts.kubernetes}"
    if facts.node_pools and not flags.nodes:
        yield counted(len(facts.node_pools), "pool")
    elif empty := pools_without_nodes(facts.node_pools, flags.nodes):
        yield f"{counted(len(empty), 'pool')} with no node in the file"
    if facts.waive:
        yield f"waived {listed(sorted(facts.waive))}"


def _where(clusters: list[str], results: Sequence[Result]) -> str:
    if len(clusters) == len(results):
        return ""
    return f" for {listed([*clusters[:3], f'{len(clusters) - 3:,} more'] if len(clusters) > 4 else clusters)}"


def as_json(report: Report) -> Json:
    several = len(report.results) > 1
    fields = ("check", "severity", "object", "problem", "remedy", "file", "line")
    return {
        "findings": [
            {key: getattr(finding, key) for key in fields} | {"remedy": finding.full_remedy}
            for result in report.results
            for finding in result.findings
        ],
        "placement": {
            f"{result.cluster}:{key}" if several else key: names
            for result in report.results
            if result.placement.nodes
            for key, names in _placed(result).items()
        },
        **({"versions": versions} if (versions := dict(check_fleet.versions(report.results))) else {}),
        **({"notes": notes} if (notes := report.notes()) else {}),
    }


def _placed(result: Result) -> dict[str, list[str]]:
    """With a list of nodes, a program expects only their names, and not those of the pools that have none."""
    placed, real = result.placement.node_names(), {node.name for node in result.placement.nodes if not node.declared}
    return {key: [name for name in names if name in real] for key, names in placed.items()} if real else placed


def as_text(report: Report) -> Iterator[str]:
    width = max(shutil.get_terminal_size((120, 24)).columns, 60)

    def wrapped(text: str, first: str) -> list[str]:
        # Only a terminal gets broken lines: in a log, a whole sentence is easier to search for.
        limit = min(width, 120) if sys.stdout.isatty() else sys.maxsize
        wrapper = textwrap.TextWrapper(limit, first, " " * len(first), break_long_words=False, break_on_hyphens=False)
        return wrapper.wrap(printable(text))

    for section in check_fleet.sections(report.results):
        if section.heading:
            yield from (coloured(f"== {section.heading}", bold=True), "")
        for table in section.tables:
            for columns in _fitting(table, width) if table.agents else ():
                rows = [["", *(column.description for column in columns)]]
                for agent, cells in table.rows(columns):
                    rows.append([printable(agent), *(coloured(str(cell), _COLOURS[cell.answer]) for cell in cells)])
                yield from text_table(["DaemonSet", *(column.title for column in columns)], rows)
                yield ""
            for number, note in enumerate(table.notes, 1):
                yield from wrapped(note, f"({number}) ")
            if table.notes:
                yield ""
        for finding in section.findings:
            heading = coloured(f"{finding.severity} {finding.check}", _COLOURS[finding.severity], bold=True)
            place = printable(f"{finding.file}:{finding.line}: ") if finding.file else ""
            yield f"{place}{heading}: {printable(finding.object)}"
            fix = [] if finding.cause else wrapped(finding.full_remedy, "  Fix: ")
            yield from (*wrapped(finding.problem, "  "), *fix, "")
    yield from fleet.versions_as_text(check_fleet.versions(report.results), len(report.results))
    for note in report.notes():
        yield from wrapped(note, "Note: ")
    yield from map(printable, report.assumptions)
    yield coloured(report.summary(), bold=True)


def as_markdown(report: Report) -> Iterator[Block]:
    """In a fleet the findings come first, since the end may be cut off."""
    assumed = markdown_text(" ".join(report.assumptions))
    yield Block(["## cdk8s-gpu check", "", f"**{report.summary()}** {assumed}".rstrip()])
    yield from (Block(["", f"Note: {markdown_text(note)}"], "note") for note in report.notes())
    sections = check_fleet.sections(report.results)
    tables = [block for section in sections for block in _markdown_tables(section)]
    gravest_first = sorted(sections, key=lambda section: all(one.severity != "error" for one in section.findings))
    findings = [block for section in gravest_first for block in _markdown_findings(section)]
    versions = fleet.versions_as_markdown(check_fleet.versions(report.results), len(report.results))
    yield from (*findings, *versions, *tables) if len(report.results) > 1 else (*tables, *findings)


def _markdown_tables(section: check_fleet.Section) -> Iterator[Block]:
    for table in section.tables:
        lines = ["", f"### Pools of {markdown_text(section.heading)}"] if section.heading else []
        for start in range(0, len(table.columns) if table.agents else 0, _MARKDOWN_COLUMNS):
            columns = table.columns[start : start + _MARKDOWN_COLUMNS]
            header = ["DaemonSet", *(f"{markdown_code(column.title)} ({column.description})" for column in columns)]
            rows = [[markdown_code(agent), *map(str, cells)] for agent, cells in table.rows(columns)]
            lines += ["", *markdown_table(header, rows)]
        if table.notes:
            lines += ["", *(f"{number}. {markdown_text(note)}" for number, note in enumerate(table.notes, 1))]
        yield Block(lines, "placement table")


def _markdown_findings(section: check_fleet.Section) -> Iterator[Block]:
    if section.findings:
        yield Block(["", f"### {markdown_text(section.heading)}", ""] if section.heading else [""])
    for finding in section.findings:
        where = f" at {markdown_code(f'{finding.file}:{finding.line}')}" if finding.file else ""
        lines = [f"- **{finding.severity}** `{finding.check}`: {markdown_code(finding.object)}{where}"]
        lines.append(f"  - {markdown_text(finding.problem)}")
        if not finding.cause:
            lines.append(f"  - Fix: {with_props(markdown_text(finding.remedy), finding.props)}")
        yield Block(lines, finding.severity)


def annotations(report: Report) -> Iterator[Annotation]:
    """A finding that several clusters share is on the file of the first."""
    for section in check_fleet.sections(report.results):
        for finding in section.findings:
            fix = "" if finding.cause else f"Fix: {finding.full_remedy}"
            lines = (f"{finding.object}: {finding.problem}", fix, section.heading and f"In {section.heading}.")
            message = "\n".join(map(printable, filter(None, lines)))
            level: Literal["error", "warning"] = "error" if report.strict or finding.severity == "error" else "warning"
            yield Annotation(level, f"cdk8s-gpu check: {finding.check}", message, finding.file, finding.line)


def _fitting(table: Table, width: int) -> list[list[Column]]:
    """The columns, in as many tables as it takes to keep within the width."""
    room = width - max(map(len, table.agents))
    tables: list[list[Column]] = []
    left = 0
    for column in table.columns:
        needed = max(len(column.title), len(column.description)) + 2
        if needed > left:
            tables.append([])
            left = room
        tables[-1].append(column)
        left -= needed
    return tables
