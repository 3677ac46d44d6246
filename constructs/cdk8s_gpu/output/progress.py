"""A bar on the terminal that shows how far a long run has come."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 1.0


class Progress:
    """Shows a bar once a run has taken a second, if standard error is a terminal. Leaving its block erases the bar."""

    def __init__(self) -> None:
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None

    def step(self, phase: str, total: int | None = None) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None or self._bar.desc != phase:
            from tqdm import tqdm  # It is slow to import.

            self.__exit__()
            self._bar = tqdm(desc=phase, total=total, unit="", leave=False, delay=self._quiet_until - time.monotonic())
        self._bar.update()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
