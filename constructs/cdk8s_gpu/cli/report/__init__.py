"""The one writer of reports. A command describes its result as parts, and this writes them in the chosen format."""

from cdk8s_gpu.cli.report.github import Annotation, Level
from cdk8s_gpu.cli.report.parts import Entry, EntryList, FindingList, Heading, Part, Remarks, Span, Table, WideTable
from cdk8s_gpu.cli.report.writer import FindingsReport, Report, write_report

__all__ = [
    "Annotation",
    "Entry",
    "EntryList",
    "FindingList",
    "FindingsReport",
    "Heading",
    "Level",
    "Part",
    "Remarks",
    "Report",
    "Span",
    "Table",
    "WideTable",
    "write_report",
]
