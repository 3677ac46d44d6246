"""Validated strings and numbers, spelt as Kubernetes accepts them."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import AfterValidator

from cdk8s_gpu.model.errors import ConfigError, shown

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
DNS_SUBDOMAIN = re.compile(r"(?=.{1,253}\Z)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
LABEL_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_PART}(\.{_PART})*/)?{_WORD}", re.ASCII)
LABEL_VALUE = re.compile(rf"({_WORD})?", re.ASCII)


def matching(pattern: str | re.Pattern[str], wanted: str) -> AfterValidator:
    """Returns a validator for strings that match `pattern` whole. `wanted` completes the sentence "Give ..."."""

    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ConfigError(f"got {shown(text)}. Give {wanted}.")
        return text

    return AfterValidator(validate)


def _between(low: int, high: int, noun: str) -> Callable[[int], int]:
    def validate(number: int) -> int:
        if not low <= number <= high:
            raise ConfigError(f"got {number}. Give {noun} from {low} to {high}.")
        return number

    return validate


Port = Annotated[int, AfterValidator(_between(1, 65535, "a port"))]
Count = Annotated[int, AfterValidator(_between(1, 2**31 - 1, "a number"))]
CountOrZero = Annotated[int, AfterValidator(_between(0, 2**31 - 1, "a number"))]
Name = Annotated[str, matching(DNS_LABEL, "at most 63 lower-case letters, digits and inner hyphens")]
DottedName = Annotated[str, matching(DNS_SUBDOMAIN, "lower-case letters, digits, inner hyphens and dots")]
LabelKey = Annotated[str, matching(LABEL_KEY, "a key such as 'team' or 'example.com/team'")]
LabelValue = Annotated[str, matching(LABEL_VALUE, "at most 63 letters, digits and inner '-', '_' or '.'")]
Labels = Mapping[LabelKey, LabelValue]
_AnnotationKey = Annotated[str, matching(f"(?ai){LABEL_KEY.pattern}", "a key such as 'team' or 'example.com/team'")]
Annotations = Mapping[_AnnotationKey, str]
HostPath = Annotated[
    str,
    matching(r"(?!.*/\.\.(/|\Z))/[^\0\n]*", "an absolute path without '..'"),
    AfterValidator(lambda path: path.rstrip("/") or "/"),
]
Duration = Annotated[str, matching(r"([0-9]+(h|ms|m|s))+", "a duration such as '30s' or '1h'")]
PciId = Annotated[
    str,
    matching(r"(?i)[0-9a-f]{4}:[0-9a-f]{4}", "vendor and device as `lspci -nn` prints them, such as '1002:74a1'"),
    AfterValidator(lambda text: text.lower()),
]
