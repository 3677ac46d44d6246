"""Which programs a container starts, and with which flags, also from behind a shell or a start script."""

import functools
import re
from collections.abc import Sequence

from cdk8s_gpu.analysis.views import Container

Invocation = tuple[str, ...]
"""A program's base name, then its arguments."""

_SHELLS = {"sh", "bash", "ash", "dash"}
_PREFIXES = {*_SHELLS, "exec", "env", "nohup", "setsid", "tini", "dumb-init", "if", "then", "else", "do", "{", "!"}
_SEPARATOR = re.compile(r"[\n;|()]|(?<![<>])&")
_COMMENT = re.compile(r"(?m)(^|\s)#.*$")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_ASSIGNMENT = re.compile(r"\w+=.*")


def invocations(container: Container) -> tuple[Invocation, ...]:
    """Returns what `command` and `args` start. It is empty where the image's own entrypoint decides."""
    return _invocations((*container.get("command", ()), *container.get("args", ())))


def is_shell(container: Container) -> bool:
    """Returns whether the command is a shell or a script, which may start anything."""
    first = _base_name(next(iter(container.get("command", ())), ""))
    return first in _PREFIXES or first.endswith(".sh")


@functools.lru_cache(maxsize=256)
def script_commands(script: str) -> tuple[tuple[str, ...], ...]:
    """Returns the words of each simple command in a shell script. Variables are not expanded."""
    commands = _SEPARATOR.split(_COMMENT.sub("", script.replace("\\\n", " ")))
    return tuple(words for command in commands if (words := tuple(re.sub("[\"']", "", command).split())))


def without_prefixes(words: Sequence[str]) -> Invocation:
    """Returns the command that is left after shells, start scripts, their options and assignments."""
    for index, word in enumerate(words):
        name = _base_name(word)
        if not (name in _PREFIXES or name.endswith(".sh") or word.startswith("-") or _ASSIGNMENT.fullmatch(word)):
            return (name, *words[index + 1 :])
    return ()


def flag(arguments: Sequence[str], *names: str) -> str | None:
    """Returns a flag's last value. It may have one or two hyphens, and its value after `=` or as the next word."""
    value = None
    for index, word in enumerate(arguments):
        name, equals, rest = word.lstrip("-").partition("=")
        if word.startswith("-") and name in names:
            value = rest if equals else next(iter(arguments[index + 1 :]), "")
    return value


def port_flag(arguments: Sequence[str], default: int, *names: str) -> int | None:
    """Returns a flag's port: 0 if it is switched off, and None if it comes from a variable."""
    value = flag(arguments, *names)
    return default if value is None else int(value) if re.fullmatch(r"[0-9]{1,5}", value) else None


def env_value(container: Container, name: str) -> str | None:
    """Returns a variable's literal value, or None if it is not set or is taken from elsewhere."""
    found = [variable for variable in container.get("env", ()) if variable.get("name") == name]
    return found[-1].get("value", "") if found and "valueFrom" not in found[-1] else None


@functools.lru_cache(maxsize=256)
def _invocations(words: tuple[str, ...]) -> tuple[Invocation, ...]:
    commands: Sequence[Sequence[str]] = [words]
    if words and words[0].startswith("-"):
        return ()
    if words and _base_name(words[0]) in _SHELLS:
        script = next((at + 1 for at, word in enumerate(words[:3]) if _SCRIPT_FLAG.fullmatch(word)), len(words))
        if script < len(words):
            passed = words[script + 2 :]  # The word after the script is $0.
            commands = [
                [part for word in command for part in (passed if word in ("$@", "${@}") else [word])]
                for command in script_commands(words[script])
            ]
    return tuple(filter(None, map(without_prefixes, commands)))


def _base_name(word: str) -> str:
    return word.rpartition("/")[2]
