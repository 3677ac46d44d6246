"""Writes NVIDIA's operator for `init --operator`, at the release and with the drivers that the nodes run.

Both are written out, since the defaults move with this library, and a new release or driver evicts GPU pods.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER_OWNER
from cdk8s_gpu.agents.nvidia_operator.props import DEFAULT_DRIVER
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, KNOWN, NEWEST, Release, release_at, version_in_tag
from cdk8s_gpu.agents.nvidia_plugin.suggestion import mig_strategy
from cdk8s_gpu.analysis.nodes import Node, belongs_to
from cdk8s_gpu.model import ConfigError, Version, listed, tag_of
from cdk8s_gpu.model.scalars import DNS_LABEL
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.suggestions.source import Call, Code
from cdk8s_gpu.suggestions.survey import Survey, construct, pool_names

_OPERATOR_IMAGE = re.compile(r".*/gpu-operator(?:-validator)?:([\w.-]+)")
_DRIVER_IMAGE = re.compile(r".*/driver:(\d{3,4}(?:\.\d+){1,2})-.*")
_DRIVER_VERSION = re.compile(r"\d{3,4}(\.\d+){1,2}", re.ASCII)
_UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state"


def suggest(survey: Survey) -> Iterator[Call]:
    nodes = [node for node in survey.nodes if node.hardware.has(NVIDIA.name) and not node.declared]
    seen = _releases_on_nodes(survey)
    if not survey.with_operator:
        _without_operator(survey, seen)
        return
    release = _release(survey, seen)
    props: dict[str, object] = {"version": release.tag}
    if _installs_driver(survey, nodes):
        survey.platform = survey.platform.replace(preinstalled_driver="no")
        props |= _drivers(survey, nodes, release)
    else:
        survey.assume("The nodes come with NVIDIA's driver, so the operator installs none.")
        props["driver"] = Code("False")
    if survey.platform.own_metrics_exporter is True:
        props["metrics_exporter"] = Code("False")
    yield construct("NvidiaGpuOperator", "nvidia-operator", **props, plugin=_plugin(survey))


def _without_operator(survey: Survey, seen: Sequence[Version]) -> None:
    if seen and not release_at(seen[-1]).series.cdi:
        survey.platform = survey.platform.replace(cdi_hook=False)
    if lacking := [pool for pool in survey.pools_with(NVIDIA.name) if pool.has_driver is False]:
        survey.assume(
            f"The image of {pool_names(lacking)} has no NVIDIA driver, so `make check` fails until something installs "
            "one. Choose an image that has it, or on Ubuntu or RHEL run init with --operator."
        )


def _releases_on_nodes(survey: Survey) -> list[Version]:
    """Returns the operator's releases whose images the nodes have pulled, with the newest last."""
    tags = (found[1] for image in survey.images if (found := _OPERATOR_IMAGE.fullmatch(image)))
    return sorted(set(filter(None, map(version_in_tag, tags))))


def _release(survey: Survey, seen: Sequence[Version]) -> Release:
    if not seen:
        survey.assume(f"The operator is {NEWEST.tag}, since no node shows its image. If one runs, write its `version`.")
        return NEWEST
    if seen[-1] < KNOWN[0]:
        raise ConfigError(
            f"--operator: the nodes run the operator's release {tag_of(seen[-1])}, and the oldest that can be rendered "
            f"is {tag_of(KNOWN[0])}. Upgrade it first, or leave out --operator to add agents beside it."
        )
    which = f"the newest of {listed(list(map(tag_of, seen)))}" if len(seen) > 1 else "the release"
    survey.assume(f"The operator is {tag_of(seen[-1])}, {which} whose image is on the nodes.")
    return release_at(seen[-1])


def _installs_driver(survey: Survey, nodes: Sequence[Node]) -> bool:
    if survey.platform.preinstalled_driver == "no":
        return not (nodes and all(map(_has_hosts_driver, nodes)))
    if survey.platform.preinstalled_driver == "always":
        return False
    does_today = any(_UPGRADE_STATE in node.labels for node in nodes) or any(map(_DRIVER_IMAGE.match, survey.images))
    return does_today or any(pool.has_driver is False for pool in survey.pools_with(NVIDIA.name))


def _has_hosts_driver(node: Node) -> bool:
    """Returns whether an operator has found a driver on the node, or the node offers GPUs without any operator."""
    state = node.labels.get(f"{DEPLOY}driver")
    is_operated = any(key.startswith(DEPLOY) for key in node.labels)
    return state == "pre-installed" or (not is_operated and NVIDIA.resource in node.signs)


def _drivers(survey: Survey, nodes: Sequence[Node], release: Release) -> dict[str, object]:
    """Returns the props under which each node keeps its driver, and a pool's NVIDIADriver keeps its name."""
    drivers: dict[tuple[str, str], list[str]] = {}
    others = list(nodes)
    for pool in survey.pools_with(NVIDIA.name) if release.has_field("NVIDIADriver", "default") else ():
        members = list(filter(belongs_to(pool), nodes))
        seen = {(node.labels.get(DRIVER_OWNER, DEFAULT_DRIVER), _driver_of(node)) for node in members}
        owner, version = seen.pop() if len(seen) == 1 else ("", "")
        if version and owner != DEFAULT_DRIVER and DNS_LABEL.fullmatch(owner) and survey.can_select([pool]):
            survey.assume(f"The nodes of {pool.name} have {version} from the NVIDIADriver {owner}.")
            drivers.setdefault((owner, version), []).append(pool.name)
            others = list(itertools.filterfalse(belongs_to(pool), others))
    props: dict[str, object] = {}
    if drivers:
        props["drivers"] = [Call("NvidiaDriver", *driver, pools=pools) for driver, pools in drivers.items()]
    elif any(DRIVER_OWNER in node.labels for node in nodes):
        props["drivers"] = Code("[]")
    counts = Counter(filter(None, map(_driver_of, others)))
    counts = counts or Counter(found[1] for found in map(_DRIVER_IMAGE.fullmatch, survey.images) if found)
    if not counts:
        survey.assume(f"The driver is {release.driver_version}, the release's own, since no node shows one.")
        return {"driver_version": release.driver_version, **props}
    usual = max(counts, key=lambda version: (counts[version], list(map(int, version.split(".")))))
    survey.assume(f"The driver is {usual}, as the nodes show.")
    if rest := sorted(counts.keys() - {usual}):
        survey.assume(f"Some show {listed(rest)}. So that their GPU pods are not evicted, auto_upgrade is off.")
        props["auto_upgrade"] = Code("False")
    return {"driver_version": usual, **props}


def _driver_of(node: Node) -> str:
    """Returns the driver's version as GPU Feature Discovery labels it, in today's way or in its older one."""
    parts = (node.labels.get(f"nvidia.com/cuda.driver.{part}") for part in ("major", "minor", "rev"))
    version = node.labels.get("nvidia.com/cuda.driver-version.full") or ".".join(filter(None, parts))
    return version if _DRIVER_VERSION.fullmatch(version) else ""


def _plugin(survey: Survey) -> object:
    served = survey.served_pools(NVIDIA.name)
    if served and served != survey.pools_with(NVIDIA.name):
        raise ConfigError(
            f"--operator: the nodes of {pool_names(served)} bring their own device plugin and the others do not, "
            "but the operator's would run on all. Leave out --operator."
        )
    if served or (survey.platform.own_device_plugin and not survey.pools_with(NVIDIA.name)):
        return Code("False")
    return Call("NvidiaPlugin", mig_strategy="mixed") if mig_strategy(survey) == "mixed" else None
