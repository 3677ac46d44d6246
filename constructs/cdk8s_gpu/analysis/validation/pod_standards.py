"""What the Pod Security Standards forbid, as of Kubernetes 1.34, and what OpenShift's default SCC does."""

from collections.abc import Iterator

from cdk8s_gpu.analysis.inventory import Workload, dig
from cdk8s_gpu.analysis.views import Security

_BIND = "NET_BIND_SERVICE"
_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *(_BIND, "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.ip_{name}" for name in ("local_port_range", "unprivileged_port_start", "local_reserved_ports")),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    "net.ipv4.ping_group_range",
}
_RESTRICTED_VOLUME_KEYS = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral"),
    *("image", "persistentVolumeClaim", "projected", "secret"),
}
_FIRST_PROJECT_UID = 1_000_000_000


def against_baseline(workload: Workload) -> Iterator[str]:
    yield from _host_access(workload)
    yield from _capabilities_beyond(workload, _BASELINE_CAPABILITIES)
    for context in _contexts(workload):
        selinux = context.get("seLinuxOptions", {})
        if selinux.get("type", "") not in _SELINUX_TYPES or selinux.get("user") or selinux.get("role"):
            yield "custom SELinux options"
        if context.get("procMount", "Default") != "Default":
            yield "an unmasked /proc"
        if "Unconfined" in (dig(context, "seccompProfile", "type"), dig(context, "appArmorProfile", "type")):
            yield "an Unconfined profile"
        if dig(context, "windowsOptions", "hostProcess"):
            yield "a host process"
        names = (sysctl.get("name") for sysctl in context.get("sysctls", ()))
        yield from (f"the sysctl {name}" for name in names if name not in _SAFE_SYSCTLS)
    for key, value in workload.pod_annotations.items():
        if key.startswith("container.apparmor.security.beta.kubernetes.io/") and value == "unconfined":
            yield "an Unconfined profile"


def against_restricted(workload: Workload) -> Iterator[str]:
    yield from against_baseline(workload)
    pod, *containers = _contexts(workload)
    for volume in workload.volumes:
        yield from (f"{key} volumes" for key in volume if key not in _RESTRICTED_VOLUME_KEYS)
    non_root = pod.get("runAsNonRoot")
    if non_root is False or not all(context.get("runAsNonRoot", non_root) for context in containers):
        yield "no runAsNonRoot: true"
    if any(context.get("runAsUser") == 0 for context in (pod, *containers)):
        yield "runAsUser: 0"
    if dig(workload.pod, "os", "name") == "windows":
        return
    yield from _capabilities_beyond(workload, {_BIND})
    if any(context.get("allowPrivilegeEscalation") is not False for context in containers):
        yield "no allowPrivilegeEscalation: false"
    if any("ALL" not in (dig(context, "capabilities", "drop") or ()) for context in containers):
        yield "no dropping of ALL capabilities"
    if "seccompProfile" not in pod and any("seccompProfile" not in context for context in containers):
        yield "no seccompProfile"


def against_default_scc(workload: Workload) -> Iterator[str]:
    yield from _host_access(workload)
    yield from _capabilities_beyond(workload, {_BIND})
    for context in _contexts(workload):
        if context.get("runAsUser", _FIRST_PROJECT_UID) < _FIRST_PROJECT_UID:
            yield f"runAsUser: {context['runAsUser']}"


def _host_access(workload: Workload) -> Iterator[str]:
    yield from (key for key in ("hostNetwork", "hostPID", "hostIPC") if workload.pod.get(key))
    if any(context.get("privileged") for context in _contexts(workload)):
        yield "a privileged container"
    if any("hostPath" in volume for volume in workload.volumes):
        yield "hostPath volumes"
    if any(port.get("hostPort") for port in workload.ports()):
        yield "host ports"


def _capabilities_beyond(workload: Workload, allowed: set[str]) -> Iterator[str]:
    added = (name for context in _contexts(workload) for name in dig(context, "capabilities", "add") or ())
    return (f"the capability {name}" for name in added if name not in allowed)


def _contexts(workload: Workload) -> list[Security]:
    """Returns the pod's security context, and then each container's."""
    return [holder.get("securityContext", {}) for holder in (workload.pod, *workload.containers)]
