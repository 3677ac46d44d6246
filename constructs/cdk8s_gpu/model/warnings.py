"""Warnings go to standard error, or to the logger `cdk8s_gpu` if the app has given that a handler."""

import contextlib
import contextvars
import logging
import sys
from collections.abc import Iterator, Sequence

_NAMES_SHOWN = 5
_held: contextvars.ContextVar[dict[str, list[str]]] = contextvars.ContextVar("held warnings")


def warn(where: object, message: str) -> None:
    if (held := _held.get(None)) is not None:
        held.setdefault(message, []).append(str(where))
    else:
        note(where, f"warning: {message}")


@contextlib.contextmanager
def each_warning_once() -> Iterator[None]:
    """Holds back the warnings of several clusters, and then gives each once, with the clusters that have it."""
    held: dict[str, list[str]] = {}
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
        for message, names in held.items():
            warn(first_few(names), message)


def first_few(names: Sequence[str]) -> str:
    """Returns the first names and a count of the rest, as in `a, b, c, d, e and 7 more`."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def note(where: object, message: str) -> None:
    """Says what was done. It is logged as a warning is, so that it is seen by default."""
    logger = logging.getLogger("cdk8s_gpu")
    if logger.handlers:
        logger.warning("%s: %s", where, message)
    elif logger.isEnabledFor(logging.WARNING):
        erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
        sys.stderr.write(f"{erase_progress}{where}: {message}\n")
