"""The manual's Python runs, what it shows as output is real, and its links lead somewhere.

A comment before a block says what it is: `<!-- error -->` for the error that the Python before it raises,
`<!-- from PATH -->` for lines of a file that the Python before it wrote, and `<!-- file PATH -->` for a file to read.
"""

import re
import shlex
from pathlib import Path

import cdk8s
import pytest
from click.testing import CliRunner

from cdk8s_gpu import ConfigError
from cdk8s_gpu.cli import main
from tests.support.docs import assert_current
from tests.support.tools import ROOT, program

PAGES = {
    each.relative_to(ROOT).as_posix(): each.read_text() for each in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
README = ROOT / "README.md"  # Two tests may rewrite it, so each reads it anew.
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
WITH_A_RELEASE = ("docs/leaving-helm.md",)  # tests/control_plane/test_helm.py runs it.


class HelmForTheManual(cdk8s.Helm):
    """Node.js runs Helm, and has kept the folder and the PATH with which the tests started."""

    def __init__(self, scope, id, *, chart, **options):
        super().__init__(
            scope, id, chart=str(Path(__file__).parent / chart), helm_executable=str(program("helm")), **options
        )


@pytest.mark.parametrize(
    "page", sorted(k for k, text in PAGES.items() if "```python" in text and k not in WITH_A_RELEASE)
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CDK8S_OUTDIR", raising=False)
    for name in re.findall(r'"(\w+\.yaml)"', PAGES[page]):  # Values files that an example reads.
        (tmp_path / name).write_text("gfd:\n  enabled: true\n")
    if "cdk8s.Helm(" in PAGES[page]:
        monkeypatch.setattr(cdk8s, "Helm", HelmForTheManual)
    names, blocks = {}, BLOCK.findall(PAGES[page])
    for (note, language, text), (next_note, _, next_text) in zip(blocks, [*blocks[1:], ("", "", "")], strict=True):
        if language == "python" and next_note == "error":
            with pytest.raises(ConfigError) as caught:
                exec(text, names)
            assert str(caught.value).split() == next_text.split(), caught.value
        elif language == "python":
            exec(text, names)
        elif note.startswith("file "):
            (tmp_path / note.removeprefix("file ")).write_text(text)
        elif note.startswith("from "):
            lines = iter((tmp_path / note.removeprefix("from ")).read_text().splitlines())
            assert [each for each in text.splitlines() if each.strip() != "# ..." and each not in lines] == []
    if "app" in names and "<!-- error -->" not in PAGES[page]:
        assert names["app"].synth_yaml()


def test_the_readmes_table_is_current(monkeypatch):
    monkeypatch.chdir(ROOT)
    found = re.search(r"^\$ \.venv/bin/cdk8s-gpu (.*)\n((?s:.*?))```", README.read_text(), re.MULTILINE)
    printed = CliRunner().invoke(main, shlex.split(found[1])).stdout
    assert_current(README, found, printed)


def test_the_readmes_failed_review_is_current(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CDK8S_OUTDIR", raising=False)
    readme = README.read_text()
    app = next(text for _, language, text in BLOCK.findall(readme) if language == "python")
    new_version = re.search(r"raises `driver_version` to `(.+?)`", readme)[1]
    exec(app.replace("GpuApp()", 'GpuApp(outdir="base/dist")'), {})
    exec(re.sub(r'driver_version=".+?"', f'driver_version="{new_version}"', app), {})

    found = re.search(r"^\$ cdk8s-gpu (diff .*)\n((?s:.*?))```", readme, re.MULTILINE)
    result = CliRunner().invoke(main, shlex.split(found[1]))
    assert result.exit_code == 1
    assert_current(README, found, result.stdout)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"README.md"}))
def test_each_page_is_listed_for_its_readers(page):
    index = "CONTRIBUTING.md" if page.startswith("docs/contributing/") else "README.md"
    assert f"]({page})" in PAGES[index]
