"""What GitHub asks of a report: Markdown that fits in a job's summary, and commands that annotate files."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import counted, listed
from cdk8s_gpu.model.wording import printable

SUMMARY_BYTES = 1024 * 1024
"""GitHub drops a step's whole summary if it is larger."""

_ROOM_FOR_THE_NOTE = 1000

Level = Literal["error", "warning", "notice"]


class Block(NamedTuple):
    """Lines of Markdown that are shown whole or not at all."""

    lines: list[str]
    noun: str = ""
    """What it counts as if it is left out. A heading has none."""


class Annotation(NamedTuple):
    """A message that GitHub shows on a run, and beside a file's line in a pull request."""

    level: Level
    topic: str
    """The end of its title, such as the name of a check."""
    lines: Sequence[str]
    """The message. Empty lines are left out."""
    file: str | None = None
    line: int | None = None


def workflow_command(annotation: Annotation, command: str) -> str:
    """Returns the line that makes GitHub show an annotation of one of our commands."""
    properties = {
        "file": annotation.file and _path_in_repository(annotation.file),
        "line": annotation.line,
        "title": f"cdk8s-gpu {command}: {annotation.topic}",
    }
    named = ",".join(f"{key}={_escape_property(str(value))}" for key, value in properties.items() if value)
    message = "%0A".join(_escape(line) for line in annotation.lines if line)
    return f"::{annotation.level} {named}::{message}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")


def _path_in_repository(file: str) -> str:
    """Returns the path from the repository's root. It is empty for standard input, and for a file outside."""
    path, root = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) and path.is_file() else ""


def fitted(blocks: Iterable[Block], limit: int = SUMMARY_BYTES) -> str:
    """Returns the blocks that fit in `limit` bytes, and a last line that counts the others."""
    kept: list[str] = []
    left_out = Counter[str]()
    room, is_full = limit - _ROOM_FOR_THE_NOTE, False
    for lines, noun in blocks:
        size = sum(len(line.encode(errors="backslashreplace")) + 1 for line in lines)
        # One huge entry need not hide the small ones after it, but nothing may follow a heading that is left out.
        is_full = is_full or (size > room and (not noun or size < limit // 10))
        if is_full or size > room:
            left_out[noun] += 1
        else:
            kept += lines
            room -= size
    if left_out:
        what = listed([counted(count, noun) for noun, count in left_out.items() if noun]) or "the rest"
        kept += ["", f"**Left out, to stay within GitHub's size limit: {what}.** `--format json` has everything."]
    return "\n".join(kept).lstrip("\n")


def add_to_summary(blocks: Iterable[Block]) -> None:
    """Adds as much of the Markdown to the step's summary as still fits there."""
    name = os.environ.get("GITHUB_STEP_SUMMARY")
    if not name:
        output.notice("GITHUB_STEP_SUMMARY is not set, so no summary was written.")
        return
    with Path(name).open("ab") as summary:
        text = fitted(blocks, SUMMARY_BYTES - summary.tell())
        summary.write(f"\n{text}\n".encode(errors="backslashreplace"))
