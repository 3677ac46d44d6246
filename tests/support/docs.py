"""The parts of the manual that `make docs` writes, and those that tests read."""

import os
import re

from tests.support.tools import ROOT


def assert_current(page, found, text):
    """The last group of `found`, a match in the page, must be `text`. `make docs` makes it so."""
    start, end = found.span(found.lastindex)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(found.string[:start] + text + found.string[end:])
    else:
        assert found.string[start:end] == text, "run `make docs`"


def after(mark, page):
    """A match for all that follows a mark in the page."""
    found = re.search(f"{re.escape(mark)}(.*)", page.read_text(), re.DOTALL)
    assert found, f"{page.name} has lost its mark"
    return found


def explained_differences(*headings):
    """Returns the names of the differences from upstream for which the sections with these headings give a reason."""
    page = (ROOT / "docs/contributing/upstream.md").read_text(encoding="utf-8")
    sections = dict(section.split("\n", 1) for section in page.split("\n## "))
    text = "\n".join(sections[heading] for heading in headings)
    return re.findall(r"^\| \*\*(.+?)\*\* \| \S.* \| \S.* \|$", text, re.MULTILINE)
