"""What an unquoted YAML scalar means to kubectl and Helm.

They follow neither YAML 1.1 nor 1.2: `no` is false and `0o14` is 12, but dates, `12:30` and `=` are text.
"""

import functools
import math
import re
from collections.abc import Callable

Scalar = str | int | float | bool | None
Resolver = Callable[[str], Scalar]

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_TOO_LARGE = "a value here is a number that Kubernetes cannot hold. Quote it."
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Scalar:
    """Returns the scalar's value. Raises ValueError for a number that JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    return _number(text) if text[0] in "0123456789+-." else text


def resolve_as_kustomize(text: str) -> Scalar:
    """Returns the scalar's value in a file that a kustomization lists. To Kustomize, `on` and `yes` are text."""
    value = resolve(text)
    return text if isinstance(value, bool) and text.lower() not in ("true", "false") else value


def decimal(text: str) -> int | float:
    """Reads a number with a point or an exponent, in YAML or JSON. A whole one, such as 2112.0, is an integer."""
    if not math.isfinite(number := float(text)):
        raise ValueError(_TOO_LARGE)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


@functools.lru_cache(maxsize=4096)
def _number(text: str) -> Scalar:
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(_TOO_LARGE)
    # Underscores are dropped, but after a leading point only those between two digits.
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])" if text[0] == "." else "_", "", text)
    digits = re.sub(r"^0b([-+])(?=[01]+$)", r"\g<1>0b", digits)
    if found := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if found["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    return decimal(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text
