"""What a command must say of its result, and the function that writes that in any format."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from cdk8s_gpu.analysis.finding import Finding, Severity
from cdk8s_gpu.cli import output
from cdk8s_gpu.cli.report import github
from cdk8s_gpu.cli.report.github import Block
from cdk8s_gpu.cli.report.parts import Part, Span, styled
from cdk8s_gpu.model import Json, counted
from cdk8s_gpu.output.markdown import markdown_text


class Report(ABC):
    """The result of a command, whatever the format."""

    command: str
    has_title = True
    """Whether its Markdown starts with the command's name."""

    @abstractmethod
    def fails(self) -> bool:
        """Returns whether the exit status is 1."""

    def status(self) -> int:
        """Returns the exit status."""
        return 1 if self.fails() else 0

    @abstractmethod
    def summary(self) -> str:
        """Returns the line that ends the text and starts the Markdown."""

    @abstractmethod
    def text_parts(self) -> Iterable[Part]:
        """Returns the parts for a terminal. GitHub's annotations come from these too."""

    @abstractmethod
    def markdown_parts(self) -> Iterable[Part]:
        """Returns the parts for Markdown. What matters most comes first, since the end may be cut off."""

    def leading_parts(self) -> Iterable[Part]:
        """Returns the parts that come before the summary in Markdown."""
        return ()

    @abstractmethod
    def as_json(self) -> Json:
        """Returns the result for programs."""


class FindingsReport(Report):
    """A report that fails on its errors, and with `--strict` on its warnings too."""

    def __init__(self, findings: Sequence[Finding], strict: bool) -> None:
        self.findings, self.strict = findings, strict

    def fails(self) -> bool:
        return bool(self._count("error") or (self.strict and self._count("warning")))

    def summary(self) -> str:
        found = f"{counted(self._count('error'), 'error')} and {counted(self._count('warning'), 'warning')}"
        why = " With --strict, a warning fails too." if self.fails() and not self._count("error") else ""
        return f"{found} {self.scope()}{why}"

    @abstractmethod
    def scope(self) -> str:
        """Returns what follows the counts in the summary, such as `in 3 objects.`"""

    def findings_as_json(self) -> list[Json]:
        return [
            {
                "check": finding.check,
                "severity": finding.severity,
                "object": finding.object,
                "problem": finding.problem,
                "remedy": finding.full_remedy,
                "file": finding.file,
                "line": finding.line,
            }
            for finding in self.findings
        ]

    def _count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)


def write_report(report: Report, output_format: str) -> None:
    """Prints the report as `text`, `json`, `markdown` or `github`, and exits with its status unless that is 0."""
    if output_format == "json":
        lines = [json.dumps(report.as_json(), indent=2)]
    elif output_format == "markdown":
        lines = [github.fitted(_markdown(report))]
    elif output_format == "github":
        github.add_to_summary(_markdown(report))
        annotations = (annotation for part in report.text_parts() for annotation in part.annotations())
        lines = [github.workflow_command(annotation, report.command) for annotation in annotations]
        lines.append(styled(report.summary()))
    else:
        lines = [line for part in report.text_parts() for line in part.text()]
        lines.append(styled(Span(report.summary(), bold=True)))
    output.echo("\n".join(lines))
    if status := report.status():
        raise SystemExit(status)


def _markdown(report: Report) -> Iterator[Block]:
    if report.has_title:
        yield Block([f"## cdk8s-gpu {report.command}", ""])
    leading = [block for part in report.leading_parts() for block in part.markdown()]
    yield from leading
    summary = f"**{markdown_text(report.summary())}**"
    yield Block(["", summary] if leading else [summary])
    for part in report.markdown_parts():
        yield from part.markdown()
