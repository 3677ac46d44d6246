"""The resources that NVIDIA's plugin advertises on a node, from its flags, its variables and that node's config."""

from collections.abc import Mapping

from cdk8s_gpu.agents.nvidia_plugin.checks import nvidia_config
from cdk8s_gpu.analysis.descriptions import Resource
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig, env_value, flag
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import RESOURCES

_GPU, _PREFIX = RESOURCES["nvidia"], "nvidia.com/"
_SHARING = {"mps": "MPS", "timeSlicing": "time-sliced"}
"""With both in a config, the first wins."""


def resources(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> list[Resource] | None:
    config = nvidia_config(objects, workload, labels)
    if config is None:
        return None
    container = workload.agent_container
    mig = (
        flag(workload.agent_arguments() or (), "mig-strategy")
        or env_value(container, "MIG_STRATEGY")
        or dig(config, "flags", "migStrategy")
    )
    found = [Resource(_GPU, every_gpu=env_value(container, "NVIDIA_VISIBLE_DEVICES") in (None, "all"))]
    if mig == "single":
        found = [Resource(_GPU, note="one for each MIG device, where MIG is on")]
    elif mig == "mixed":
        found = [Resource(_GPU, note="GPUs without MIG"), Resource(f"{_PREFIX}mig-*", note="one for each MIG profile")]
    return _shared(found, config, mixed=mig == "mixed")


def _shared(found: list[Resource], config: Json, mixed: bool) -> list[Resource] | None:
    """The resources once the config's sharing is applied. None for a config that the plugin would not accept."""
    kind = next((kind for kind in _SHARING if dig(config, "sharing", kind, "resources")), None)
    if kind is None:
        return found
    settings, by_name = config["sharing"][kind], {resource.name: resource for resource in found}
    for entry in settings["resources"] if isinstance(settings["resources"], list) else [None]:
        name, replicas = dig(entry, "name"), dig(entry, "replicas")
        if not (isinstance(name, str) and type(replicas) is int and replicas >= 2):
            return None
        name = _PREFIX + name.removeprefix(_PREFIX)
        if name in by_name or (mixed and name.startswith(f"{_PREFIX}mig-")):
            advertised = f"{name}.shared" if settings.get("renameByDefault") is True else name
            whole = by_name.get(name, Resource(name))
            by_name[name] = whole._replace(name=advertised, replicas=replicas, sharing=_SHARING[kind])
    return sorted(by_name.values())
