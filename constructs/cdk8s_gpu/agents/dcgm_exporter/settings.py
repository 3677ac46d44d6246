"""The exporter's settings, each of which is a variable and a flag, and their values in anyone's YAML."""

import re
from typing import NamedTuple

from cdk8s_gpu.analysis.descriptions import ANY_ADDRESS, LOOPBACK, Listener
from cdk8s_gpu.analysis.inventory import Workload, env_value, flag

PORT = 9400
IMAGE_COUNTERS = "/etc/dcgm-exporter/default-counters.csv"
SHARED_RESOURCE = "nvidia.com/gpu.shared"
ENGINE_ADDRESS = re.compile(r"unix:///\S+|((tcp|vsock)://)?(\$\(\w+\)|[\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?")


class Setting(NamedTuple):
    variable: str
    flags: tuple[str, ...]

    def value_in(self, workload: Workload, default: str = "") -> str | None:
        """Returns the setting's value, or None if it may come from a script, a config file or another object."""
        container, arguments = workload.agent_container, workload.agent_arguments()
        if arguments is None:
            return None
        value = flag(arguments, *self.flags)
        if value is None and any(variable.get("name") == self.variable for variable in container.get("env", ())):
            return _literal(env_value(container, self.variable))
        if value is None:
            hidden = "envFrom" in container or (self is not CONFIG_FILE and CONFIG_FILE.value_in(workload) != "")
            return None if hidden else default
        return _literal(value)

    def is_on_in(self, workload: Workload) -> bool | None:
        """Returns whether a switch is on, or None if that is not known. Its flag takes a value only after `=`."""
        if any(word.startswith("-") and word.lstrip("-") in self.flags for word in workload.agent_arguments() or ()):
            return True
        value = self.value_in(workload)
        return None if value is None else value.lower() in ("1", "t", "true")


def listener_at(address: str | None) -> list[Listener]:
    """Returns the port that an address such as `:9400` opens, if it names one."""
    found = re.fullmatch(r"(.*):([0-9]{1,5})", address or "")
    if not (found and 0 < int(found[2]) < 65536):
        return []
    host = found[1]
    if host == "localhost":
        host = LOOPBACK
    elif not re.fullmatch(r"[0-9.]+", host):
        host = ANY_ADDRESS
    return [Listener(int(found[2]), LISTEN.variable, "port", ("/metrics", "/health"), address=host)]


def _literal(value: str | None) -> str | None:
    return None if value is None or re.search(r"\$[({\w]", value) else value


def _prefixed(variable: str, *flags: str) -> Setting:
    return Setting(f"DCGM_EXPORTER_{variable}", flags or (variable.lower().replace("_", "-"),))


CONFIG_FILE = _prefixed("CONFIG_FILE")
WEB_CONFIG = _prefixed("WEB_CONFIG_FILE")
COUNTERS = _prefixed("COLLECTORS", "f", "collectors")
COUNTERS_FROM_API = _prefixed("CONFIGMAP_DATA", "m", "configmap-data")
LISTEN = _prefixed("LISTEN", "a", "address")
INTERVAL = _prefixed("INTERVAL", "c", "collect-interval")
REQUIRE_GPUS = _prefixed("HEALTH_REQUIRE_GPUS")
KUBERNETES = _prefixed("KUBERNETES", "k", "kubernetes")
ID_TYPE = _prefixed("KUBERNETES_GPU_ID_TYPE")
POD_LABELS = _prefixed("KUBERNETES_ENABLE_POD_LABELS")
POD_LABEL_PATTERNS = _prefixed("KUBERNETES_POD_LABEL_ALLOWLIST_REGEX")
POD_UID = _prefixed("KUBERNETES_ENABLE_POD_UID")
VIRTUAL_GPUS = Setting("KUBERNETES_VIRTUAL_GPUS", ("kubernetes-virtual-gpus",))
RESOURCE_NAMES = Setting("NVIDIA_RESOURCE_NAMES", ("nvidia-resource-names",))
DRA = Setting("KUBERNETES_ENABLE_DRA", ("kubernetes-enable-dra",))
ENGINE = Setting("DCGM_REMOTE_HOSTENGINE_INFO", ("r", "remote-hostengine-info"))
