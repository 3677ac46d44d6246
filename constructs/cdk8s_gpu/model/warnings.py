"""Warnings go to standard error, or to the logger `cdk8s_gpu` if the app has given that a handler."""

import logging
import sys


def warn(where: object, message: str) -> None:
    note(where, f"warning: {message}")


def note(where: object, message: str) -> None:
    """Says what was done. It is logged as a warning is, so that it is seen by default."""
    logger = logging.getLogger("cdk8s_gpu")
    if logger.handlers:
        logger.warning("%s: %s", where, message)
    elif logger.isEnabledFor(logging.WARNING):
        erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
        sys.stderr.write(f"{erase_progress}{where}: {message}\n")
