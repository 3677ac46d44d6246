"""Times a command, and finds the peak memory of all its processes. Linux only."""

import contextlib
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: Sequence[str], env: Mapping[str, str] | None = None) -> Cost:
    """Returns the wall time, and the greatest sum of the peak sizes of the processes that were alive together."""
    peaks, done = [0], threading.Event()
    started = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            peaks.append(sum(_peak_kilobytes(process.pid)))

    sampler = threading.Thread(target=sample)
    sampler.start()
    status = process.wait()
    seconds = time.perf_counter() - started
    done.set()
    sampler.join()
    if status:
        raise SystemExit(f"{command[0]} exited with {status}, so there is nothing to compare.")
    return Cost(seconds, max(peaks) / 1024)


def summary(costs: Iterable[Cost]) -> Cost:
    """Returns the median time and the greatest memory."""
    seconds, megabytes = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), max(megabytes))


def _peak_kilobytes(pid: int) -> Iterator[int]:
    with contextlib.suppress(OSError):  # It may have ended.
        yield from map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from _peak_kilobytes(int(child))
