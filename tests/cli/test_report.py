"""The writer of reports, whichever command uses it."""

import re

import pytest

from cdk8s_gpu.analysis.finding import Finding, Place
from cdk8s_gpu.cli.report import (
    Annotation,
    Entry,
    EntryList,
    FindingList,
    FindingsReport,
    Heading,
    Remarks,
    Span,
    Table,
    WideTable,
    write_report,
)

ODD = "<b>|\x1b[2J\n::error::"


class Sample(FindingsReport):
    command = "sample"

    def __init__(self, parts, findings=(), strict=False):
        super().__init__(findings, strict)
        self.parts = parts

    def scope(self):
        return "in all."

    def text_parts(self):
        return self.parts

    markdown_parts = text_parts

    def as_json(self):
        return {"findings": self.findings_as_json()}


ENTRY = Entry(ODD, ODD, [ODD], [ODD], "warning", ODD, 1)
PARTS = [
    Heading(ODD),
    Remarks([ODD, [ODD, Span(ODD, code=True)]], annotated=[Annotation("notice", ODD, [ODD])]),
    Table([ODD], [[ODD], [Span(ODD, "red")]], title=ODD),
    WideTable(ODD, [(ODD, ODD)], [(ODD, [Span(ODD)])], [ODD], "table", ODD),
    FindingList([Finding("warning", Place(ODD, ODD, ODD, ODD, 1), ODD, ODD, check="a-check")], ODD),
    EntryList(ODD, [ENTRY], "entry"),
    EntryList(ODD, [ENTRY], "entry", table_header=(ODD, ODD, ODD)),
]


@pytest.mark.parametrize("part", PARTS, ids=lambda part: type(part).__name__)
def test_every_string_of_a_part_stays_text(part, capsys):
    printed = {}
    for output_format in ("text", "markdown", "github"):
        write_report(Sample([part]), output_format)
        printed[output_format] = capsys.readouterr().out
        assert "\n::error" not in printed[output_format]
    assert r"<b>|\x1b[2J\n::error::" in printed["text"]
    assert "\x1b" not in printed["markdown"] + printed["github"]
    assert "<b>" not in re.sub("`[^`]*`", "", printed["markdown"])


@pytest.mark.parametrize(
    ("severity", "strict", "level", "fails"),
    [
        ("error", False, "error", True),
        ("warning", False, "warning", False),
        ("warning", True, "error", True),
        ("note", True, "notice", False),
    ],
)
def test_a_finding_is_annotated_as_an_error_only_if_it_fails(severity, strict, level, fails):
    findings = [Finding(severity, Place("Node", "", "a"), "It is odd.", check="a-check")]
    (annotation,) = FindingList(findings, strict=strict).annotations()
    assert (annotation.level, Sample([], findings, strict).fails()) == (level, fails)


@pytest.fixture(autouse=True)
def _outside_a_job(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
