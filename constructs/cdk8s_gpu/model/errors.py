"""The error for bad input, and the wording that its messages share."""

import difflib
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType, TracebackType

from cdk8s_gpu.model.secrets import masked

_LONGEST_SECRET = 4096
_NOT_THE_USERS = {"cdk8s_gpu", "cdk8s", "constructs", "jsii", "pydantic", *sys.stdlib_module_names}


class ConfigError(ValueError):
    """Bad input. The message says where, what was seen and what to do.

    Once it reaches the program's main module, caught there or not, it starts with the user's file and line.
    """

    cluster = ""  # Set where the cluster is known and the message does not name it.
    line = ""  # Set where the user's line at fault is no longer on the stack.

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if not isinstance(sys.excepthook, _ShortReport):  # Done here, so that an import changes nothing.
            sys.excepthook = _ShortReport(sys.excepthook)

    def __str__(self) -> str:
        in_main = self.__traceback__ and self.__traceback__.tb_frame.f_globals.get("__name__") == "__main__"
        return _with_place(self) if in_main else super().__str__()


def users_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    """Returns `file:line` for the first of the frames that runs the user's code. It is empty if none does."""
    for frame, line in frames:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS:
            return f"{frame.f_code.co_filename}:{line}"
    return ""


def _with_place(error: ConfigError) -> str:
    line = error.line or users_line(reversed(list(traceback.walk_tb(error.__traceback__))))
    return ": ".join(filter(None, [line.removeprefix(f"{Path.cwd()}/"), error.cluster, ValueError.__str__(error)]))


class _ShortReport:
    """Prints an uncaught ConfigError without its stack, except under `python -X dev`. Other errors are passed on."""

    def __init__(self, earlier_hook: Callable[..., object]) -> None:
        self._earlier_hook = earlier_hook

    def __call__(self, kind: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        if isinstance(error, ConfigError) and not sys.flags.dev_mode:
            print(_with_place(error), file=sys.stderr)
        else:
            self._earlier_hook(kind, error, stack)


def suggest(seen: object, valid: Iterable[str]) -> str:
    """Returns a sentence that names the valid choice nearest to `seen`, or lists them all if none is near."""
    choices = sorted(valid)
    spellings = {_folded(choice): choice for choice in choices}
    word = _folded(str(seen))
    swapped = [spelling for spelling in spellings if sorted(spelling) == sorted(word)]
    initials = [key for key, choice in spellings.items() if len(word) > 2 and _initials(choice) == sorted(word)]
    nearest = swapped or initials or difflib.get_close_matches(word, spellings, n=1)
    if nearest:
        return f"Did you mean {spellings[word if word in spellings else nearest[0]]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "Nothing is valid here."


def shown(value: object) -> str:
    """Returns a value as an error message quotes it: on one line, short, and with no secret."""
    text: str = masked(" ".join(repr(value)[:_LONGEST_SECRET].split("\n")))
    return text if len(text) <= 70 else text[:67] + "..."


def _initials(name: str) -> list[str]:
    return sorted(word[:1] for word in name.split("_"))


def _folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
