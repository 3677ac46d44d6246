"""Markdown in which text from the input stays text."""

import re
from collections.abc import Sequence

from cdk8s_gpu.model.wording import printable


def markdown_text(text: str) -> str:
    """Escapes text so that Markdown shows it as it is, in a paragraph or a table, with no link and no @mention."""
    escaped = re.sub(r"[\\`*_\[\]<>~&$#]", r"\\\g<0>", printable(text))
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", escaped)


def markdown_code(text: str) -> str:
    """Returns the text as a code span. `markdown_table` makes it safe in a cell."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"{fence}{text}{fence}"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns the lines of a table. Cells must have been through `markdown_text` or `markdown_code`."""
    table = [header, ["---"] * len(header), *rows]
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in table]
