"""The parts that reports are made of, and how each looks as text, as Markdown and as annotations.

Commands give every part plain strings. All escaping is done here, so text from the input stays text in each format.
"""

import shutil
import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import click

from cdk8s_gpu.analysis.finding import Finding, Severity, with_props
from cdk8s_gpu.cli.report.github import Annotation, Block, Level
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.markdown import markdown_code, markdown_table, markdown_text

_COLOURS: dict[Severity, str] = {"error": "red", "warning": "yellow", "note": "cyan"}
_LEVELS: dict[Severity, Level] = {"error": "error", "warning": "warning", "note": "notice"}
_MARKDOWN_COLUMNS = 6
_LABEL_WIDTH = 8


class Span(NamedTuple):
    """A piece of text with a style. A terminal shows `colour` and `bold`, and Markdown shows `code`."""

    text: str
    colour: str | None = None
    bold: bool = False
    code: bool = False


Text = str | Span | list[str | Span]
"""One line or one cell. The pieces of a list follow each other with nothing in between."""


class Part(ABC):
    """A piece of a report."""

    @abstractmethod
    def text(self) -> Iterator[str]:
        """Yields its lines for a terminal or a log, with the empty line that follows it, if any."""

    @abstractmethod
    def markdown(self) -> Iterator[Block]:
        """Yields its Markdown, which starts with an empty line."""

    def annotations(self) -> Iterator[Annotation]:
        """Yields what GitHub should point out in it."""
        yield from ()


@dataclass
class Heading(Part):
    """A heading over the parts that follow. An empty one shows nothing."""

    title: str

    def text(self) -> Iterator[str]:
        if self.title:
            yield from (styled(Span(f"== {self.title}", bold=True)), "")

    def markdown(self) -> Iterator[Block]:
        if self.title:
            yield Block(["", f"### {markdown_text(self.title)}"])


@dataclass
class Remarks(Part):
    """Sentences that each have a line of their own. In Markdown each is a paragraph."""

    lines: Sequence[Text]
    noun: str = "note"
    """What each counts as if Markdown has no room for it."""
    spaced: bool = False
    """Whether an empty line follows them in text."""
    annotated: Sequence[Annotation] = ()

    def text(self) -> Iterator[str]:
        for line in self.lines:
            yield from _wrapped(line) if isinstance(line, str) else [styled(line)]
        if self.lines and self.spaced:
            yield ""

    def markdown(self) -> Iterator[Block]:
        for line in self.lines:
            yield Block(["", _markdown(line)], self.noun)

    def annotations(self) -> Iterator[Annotation]:
        yield from self.annotated


@dataclass
class Table(Part):
    """A table that may be long. Without rows it shows nothing."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    noun: str = "row"
    """What each row counts as if Markdown has no room for it."""
    title: str = ""
    """Its heading in Markdown."""

    def text(self) -> Iterator[str]:
        if self.rows:
            yield from (*_aligned(self.header, self.rows), "")

    def markdown(self) -> Iterator[Block]:
        rows = [list(map(_markdown, row)) for row in self.rows]
        yield from _table_blocks(self.title, self.header, rows, self.noun)


@dataclass
class WideTable(Part):
    """A table with a name for each row and numbered notes, which is split into several if it has many columns."""

    corner: str
    """The title over the names of the rows."""
    columns: Sequence[tuple[str, str]]
    """Each column's title and description."""
    rows: Sequence[tuple[str, Sequence[Span]]]
    notes: Sequence[str]
    noun: str
    """What the whole counts as if Markdown has no room for it."""
    title: str = ""
    """Its heading in Markdown."""

    def text(self) -> Iterator[str]:
        for shown in self._slices_that_fit() if self.rows else ():
            titles, descriptions = zip(*self.columns[shown], strict=True)
            rows: list[Sequence[Text]] = [["", *descriptions]]
            rows += ([name, *cells[shown]] for name, cells in self.rows)
            yield from (*_aligned([self.corner, *titles], rows), "")
        for number, note in enumerate(self.notes, 1):
            yield from _wrapped(note, f"({number}) ")
        if self.notes:
            yield ""

    def markdown(self) -> Iterator[Block]:
        lines = ["", f"### {markdown_text(self.title)}"] if self.title else []
        for start in range(0, len(self.columns) if self.rows else 0, _MARKDOWN_COLUMNS):
            shown = slice(start, start + _MARKDOWN_COLUMNS)
            titles = [f"{markdown_code(title)} ({markdown_text(about)})" for title, about in self.columns[shown]]
            rows = [[markdown_code(name), *map(_markdown, cells[shown])] for name, cells in self.rows]
            lines += ["", *markdown_table([markdown_text(self.corner), *titles], rows)]
        if self.notes:
            lines += ["", *(f"{number}. {markdown_text(note)}" for number, note in enumerate(self.notes, 1))]
        yield Block(lines, self.noun)

    def _slices_that_fit(self) -> Iterator[slice]:
        """Yields the columns of each of the tables that it takes to keep within the terminal's width."""
        room = _terminal_width() - max(len(name) for name, _ in self.rows)
        start, used = 0, 0
        for index, column in enumerate(self.columns):
            needed = max(map(len, column)) + 2
            if used and used + needed > room:
                yield slice(start, index)
                start, used = index, 0
            used += needed
        yield slice(start, None)


@dataclass
class FindingList(Part):
    """Findings, each with its place, its problem and its remedy."""

    findings: Sequence[Finding]
    clusters: str = ""
    """The clusters that have them, if there are several. An annotation names them, since it has no heading."""
    strict: bool = False
    """Whether warnings fail the command, and so are annotated as errors."""

    def text(self) -> Iterator[str]:
        for finding in self.findings:
            place = f"{finding.file}:{finding.line}: " if finding.file else ""
            label = Span(f"{finding.severity} {finding.check}", _COLOURS[finding.severity], bold=True)
            yield styled([place, label, f": {finding.object}"])
            yield from _wrapped(finding.problem, "  ")
            if _has_own_remedy(finding):
                yield from _wrapped(finding.full_remedy, "  Fix: ")
            yield ""

    def markdown(self) -> Iterator[Block]:
        if self.findings:
            yield Block([""])
        for finding in self.findings:
            place = f" at {markdown_code(f'{finding.file}:{finding.line}')}" if finding.file else ""
            lines = [f"- **{finding.severity}** `{finding.check}`: {markdown_code(finding.object)}{place}"]
            lines.append(f"  - {markdown_text(finding.problem)}")
            if _has_own_remedy(finding):
                lines.append(f"  - Fix: {with_props(markdown_text(finding.remedy), finding.props)}")
            yield Block(lines, finding.severity)

    def annotations(self) -> Iterator[Annotation]:
        for finding in self.findings:
            lines = [f"{finding.object}: {finding.problem}"]
            if _has_own_remedy(finding):
                lines.append(f"Fix: {finding.full_remedy}")
            if self.clusters:
                lines.append(f"In {self.clusters}.")
            level = "error" if self.strict and finding.severity == "warning" else _LEVELS[finding.severity]
            yield Annotation(level, finding.check, lines, finding.file, finding.line)


def _has_own_remedy(finding: Finding) -> bool:
    """Returns False for a finding that follows from another, since that one shows the remedy."""
    return bool(finding.remedy) and not finding.cause


class Entry(NamedTuple):
    """Something that happens, under a label of one word."""

    label: str
    title: str
    remarks: Sequence[str] = ()
    fields: Sequence[str] = ()
    """Details that Markdown shows as code, and that an annotation leaves out."""
    level: Level | None = None
    """How it is annotated, if at all."""
    file: str | None = None
    line: int | None = None
    colour: str | None = None
    title_is_code: bool = False


@dataclass
class EntryList(Part):
    """Entries under a heading, which may be empty. Without entries it shows nothing."""

    heading: str
    entries: Sequence[Entry]
    noun: str
    """What each entry counts as if Markdown has no room for it."""
    table_header: tuple[str, str, str] | None = None
    """The titles over the labels, the titles and the details, if Markdown should show a table and not a list."""

    def text(self) -> Iterator[str]:
        if not self.entries:
            return
        if self.heading:
            yield styled(Span(self.heading, bold=True))
        for entry in self.entries:
            yield styled([Span(entry.label.ljust(_LABEL_WIDTH), entry.colour), "  ", Span(entry.title, bold=True)])
            for line in (*entry.remarks, *entry.fields):
                yield " " * (_LABEL_WIDTH + 2) + printable(line)
        yield ""

    def markdown(self) -> Iterator[Block]:
        if self.table_header:
            rows = []
            for entry in self.entries:
                label, title, details = _markdown_of_entry(entry)
                rows.append([f"**{label}**" if entry.level == "error" else label, title, "<br>".join(details)])
            yield from _table_blocks(self.heading, self.table_header, rows, self.noun)
        elif self.entries:
            yield from (*Heading(self.heading).markdown(), Block([""]))
            for label, title, details in map(_markdown_of_entry, self.entries):
                yield Block([f"- **{label}** {title}", *(f"  - {detail}" for detail in details)], self.noun)

    def annotations(self) -> Iterator[Annotation]:
        for entry in self.entries:
            if entry.level:
                lines = (entry.title, *entry.remarks, self.heading)
                yield Annotation(entry.level, entry.label, lines, entry.file, entry.line)


def _markdown_of_entry(entry: Entry) -> tuple[str, str, list[str]]:
    """Returns the entry's label, title and details as Markdown."""
    details = [*map(markdown_text, entry.remarks), *map(markdown_code, entry.fields)]
    return markdown_text(entry.label), _markdown(Span(entry.title, code=entry.title_is_code)), details


def styled(text: Text) -> str:
    """Returns one line for a terminal. Control characters in the text are spelt out."""
    if isinstance(text, list):
        return "".join(map(styled, text))
    if isinstance(text, str):
        return printable(text)
    return click.style(printable(text.text), fg=text.colour, bold=text.bold or None)


def _markdown(text: Text) -> str:
    if isinstance(text, list):
        return "".join(map(_markdown, text))
    if isinstance(text, str):
        return markdown_text(text)
    return markdown_code(text.text) if text.code else markdown_text(text.text)


def _terminal_width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 60)


def _wrapped(text: str, prefix: str = "") -> list[str]:
    """Returns the text's lines. Only a terminal gets several: in a log, a whole sentence is easier to search for."""
    if not sys.stdout.isatty():
        return [prefix + printable(text)]
    width, indent = min(_terminal_width(), 120), " " * len(prefix)
    wrapper = textwrap.TextWrapper(width, prefix, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(printable(text))


def _aligned(header: Sequence[str], rows: Sequence[Sequence[Text]]) -> Iterator[str]:
    """Yields the lines of a table for a terminal."""
    table = [[styled(Span(title, bold=True)) for title in header], *(list(map(styled, row)) for row in rows)]
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*table, strict=True)]
    for row in table:
        padded = (cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip()


def _table_blocks(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], noun: str) -> Iterator[Block]:
    """Yields a table whose cells are Markdown already, with a block for each row so that its end can be cut off."""
    if rows:
        titles, rule, *lines = markdown_table(list(map(markdown_text, header)), rows)
        yield from (*Heading(title).markdown(), Block(["", titles, rule]))
        yield from (Block([line], noun) for line in lines)
