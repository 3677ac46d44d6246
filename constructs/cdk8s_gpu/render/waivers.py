"""The types of `waive` and `accept_losses`, and the annotations that waivers become."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from cdk8s_gpu.analysis.checks import CHECKS
from cdk8s_gpu.model import ConfigError, suggest
from cdk8s_gpu.model.manifests import WAIVER_PREFIX


def _validate(waivers: Mapping[str, str]) -> Mapping[str, str]:
    for name, reason in waivers.items():
        if name not in CHECKS:
            raise ConfigError(f"there is no check {name!r}. {suggest(name, CHECKS)}")
        if not reason.strip():
            raise ConfigError(f"the reason for {name!r} is empty. Say why the finding does not apply.")
    return waivers


Waivers = Annotated[Mapping[str, str], AfterValidator(_validate)]


def _validate_losses(losses: Mapping[str, str]) -> Mapping[str, str]:
    for key, reason in losses.items():
        if not re.fullmatch(r"([a-z0-9.-]+|resource/[^\s@]+)(@.+)?", key):
            raise ConfigError(f"{key!r} names no loss. Write the key that `diff` prints, such as 'DAEMONSET@POOL'.")
        if not reason.strip():
            raise ConfigError(f"the reason for {key!r} is empty. Say why the loss is intended.")
    return losses


AcceptedLosses = Annotated[Mapping[str, str], AfterValidator(_validate_losses)]


def waiver_annotations(waivers: Mapping[str, str]) -> dict[str, str]:
    return {WAIVER_PREFIX + name: reason for name, reason in sorted(waivers.items())}
