"""Pieces of the sentences that the library prints."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Returns one line with control characters spelt out, so that input cannot steer a terminal or a CI log."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
