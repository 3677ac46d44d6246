"""The API server's rules for a container that no schema expresses."""

import dataclasses
import re

from cdk8s_gpu.analysis.finding import Findings, PropList, probe_prop
from cdk8s_gpu.analysis.inventory import Container, Workload, dig
from cdk8s_gpu.analysis.inventory.workloads import PROBES
from cdk8s_gpu.analysis.validation import refused, repeated
from cdk8s_gpu.analysis.validation.field_rules import PORT_NAME
from cdk8s_gpu.model import Version, shown, suggest
from cdk8s_gpu.model.quantities import amount_of
from cdk8s_gpu.model.scalars import LABEL_KEY

IMAGE_TRIGGERS = "image.openshift.io/triggers"

_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_VARIABLE = re.compile(r"[ -<>-~]+")
_VARIABLE_BEFORE_1_30 = re.compile(r"(?a)(?!\d|\.\.|\.\Z)[-.\w]+")


def container_findings(workload: Workload, version: Version | None) -> Findings:
    for index, container in enumerate(workload.containers):
        is_init = index >= len(workload.pod.get("containers", ()))
        for found in _container(workload, container, is_init, version):
            props: PropList = ["patch"]
            if is_init:
                props = ["init_containers"]
            elif index == 0 and found.props:  # A construct's own props set only its first container.
                props = found.props
            problem = f"Container {container.get('name', '(unnamed)')} {found.problem}"
            yield dataclasses.replace(found, problem=problem, props=props)


def _container(workload: Workload, container: Container, is_init: bool, version: Version | None) -> Findings:
    """Yields findings whose problem lacks its first words, "Container x". The functions below do the same."""
    if not container.get("image") and IMAGE_TRIGGERS not in workload.source.annotations:
        yield refused("has no image.", "Give it one.", "image")
    for variable in container.get("env", ()):
        if variable.get("value") and "valueFrom" in variable:
            yield refused(f"gives {variable.get('name')} both value and valueFrom.", "Keep one.", "extra_env")
        if remedy := _variable_remedy(name := variable.get("name", ""), version):
            yield refused(f"has a variable named {shown(name)}.", remedy, "extra_env")
    sources = container.get("envFrom")
    for prefix in (dig(source, "prefix") for source in (sources if isinstance(sources, list) else ())):
        if prefix and (remedy := _variable_remedy(str(prefix), version)):
            yield refused(f"has the variable prefix {shown(prefix)}.", remedy)
    policy = container.get("restartPolicy")
    if is_init and policy != "Always":
        for name in (field for field in (*PROBES, "lifecycle") if container.get(field) is not None):
            yield refused(f"is an init container with a {name}.", "Remove that, or set restartPolicy: Always.")
    if version and (1, 29) <= version < (1, 34) and policy and (not is_init or policy in ("OnFailure", "Never")):
        yield refused(f"has the restartPolicy {shown(policy)}.", "Remove it. On this version, only a sidecar has one.")
    grace = workload.pod.get("terminationGracePeriodSeconds", 30)
    for hook in ("postStart", "preStop"):
        seconds = dig(container, "lifecycle", hook, "sleep", "seconds")
        if isinstance(seconds, int) and isinstance(grace, int) and seconds > grace >= 0:
            yield refused(
                f"sleeps for {seconds} seconds in {hook}.", f"Keep within terminationGracePeriodSeconds, {grace}."
            )
    yield from _security(container)
    yield from _ports(workload, container)
    yield from _mounts(container)
    yield from _probes(container, version)
    yield from _resources(container)


def _variable_remedy(name: str, version: Version | None) -> str | None:
    if version and version < (1, 30) and not _VARIABLE_BEFORE_1_30.fullmatch(name):
        return "On this version, use letters, digits, '_', '-' and '.', and start with no digit."
    return None if _VARIABLE.fullmatch(name) else "Give a name in printable ASCII, with no '='."


def _security(container: Container) -> Findings:
    context = container.get("securityContext", {})
    if context.get("allowPrivilegeEscalation") is False:
        remedy = "Remove allowPrivilegeEscalation, or the privilege."
        if context.get("privileged"):
            yield refused("is privileged and has allowPrivilegeEscalation: false.", remedy, "security_context")
        if "CAP_SYS_ADMIN" in context.get("capabilities", {}).get("add", ()):
            yield refused("adds CAP_SYS_ADMIN and has allowPrivilegeEscalation: false.", remedy, "security_context")


def _ports(workload: Workload, container: Container) -> Findings:
    ports = container.get("ports", ())
    for port in ports:
        number, host_port = port.get("containerPort", 0), port.get("hostPort", 0)
        if port.get("name") and not PORT_NAME.fullmatch(port["name"]):
            remedy = "Use at most 15 lower-case letters, digits and inner hyphens, with at least one letter."
            yield refused(f"has the port name {shown(port['name'])}, which is not valid.", remedy)
        if not (1 <= number <= 65535 and 0 <= host_port <= 65535):
            yield refused(f"has the port {shown(port)}, which is out of range.", "Give a port from 1 to 65535.")
        elif workload.pod.get("hostNetwork") and host_port not in (0, number):
            yield refused(f"maps port {number} to host port {host_port} on the host's network.", "Remove hostPort.")
    for name in repeated(port["name"] for port in ports if port.get("name")):
        yield refused(f"has two ports named {name}.", "Rename or remove one.")


def _mounts(container: Container) -> Findings:
    mounts = container.get("volumeMounts", ())
    for path in repeated(mount.get("mountPath", "") for mount in mounts):
        yield refused(f"has two mounts at {path}.", "Move or remove one.", "extra_volume_mounts")
    for mount in mounts:
        sub_path = mount.get("subPath", "")
        if not mount.get("mountPath"):
            yield refused(f"mounts {mount.get('name')} with no mountPath.", "Give one.", "extra_volume_mounts")
        if sub_path.startswith("/") or ".." in sub_path.split("/"):
            yield refused(
                f"has the subPath {shown(sub_path)}.", "Give a relative path without '..'.", "extra_volume_mounts"
            )
        if mount.get("mountPropagation") == "Bidirectional" and not dig(container, "securityContext", "privileged"):
            problem = f"mounts {mount.get('name')} with Bidirectional propagation and is not privileged."
            yield refused(problem, "Make it privileged, or use HostToContainer.", "security_context")


def _probes(container: Container, version: Version | None) -> Findings:
    for name in (field for field in PROBES if field in container):
        probe, prop = container[name], probe_prop(name)
        handlers = [handler for handler in _HANDLERS if handler in probe]
        if len(handlers) != 1:
            has = " and ".join(handlers) or "no handler"
            yield refused(f"has a {name} with {has}.", f"Give it exactly one of {', '.join(_HANDLERS)}.", prop)
        if name != "readinessProbe" and probe.get("successThreshold", 1) > 1:
            yield refused(f"has a {name} with successThreshold {probe['successThreshold']}.", "Make it 1.", prop)
        has_grace = probe.get("terminationGracePeriodSeconds") is not None and not (version and version < (1, 25))
        if name == "readinessProbe" and has_grace:
            yield refused(
                f"has a {name} with terminationGracePeriodSeconds.", "Remove it: this probe ends no container.", prop
            )


def _resources(container: Container) -> Findings:
    requests, limits = (dig(container, "resources", key) or {} for key in ("requests", "limits"))
    names = list(map(str, {**requests, **limits}))
    for name in names:
        for found in _resource(name, requests.get(name), limits.get(name)):
            yield dataclasses.replace(found, props=["resources"])
    if any(name.startswith("hugepages-") for name in names) and not {"cpu", "memory"} & set(names):
        yield refused("asks for huge pages, and for neither cpu nor memory.", "Ask for one of those too.", "resources")


def _resource(name: str, request: object, limit: object) -> Findings:
    pages = name.startswith("hugepages-")
    extended = "/" in name and "kubernetes.io/" not in name
    known = pages or name in _STANDARD_RESOURCES or ("/" in name and not (extended and name.startswith("requests.")))
    if not (known and LABEL_KEY.fullmatch(name)):
        hint = suggest(name, _STANDARD_RESOURCES)
        remedy = "Use cpu, memory, ephemeral-storage, hugepages-<size>, or a name with its domain: example.com/gpu."
        yield refused(f"asks for the unknown resource {shown(name)}.", hint if hint.startswith("Did") else remedy)
        return
    page = amount_of(name.removeprefix("hugepages-")) if pages else None
    for given in (amount for amount in (request, limit) if amount not in (None, "")):
        amount = amount_of(str(given))
        if amount is None or amount < 0:
            remedy = "Give a quantity such as 100m or 256Mi."
        elif extended and amount % 1:
            remedy = "Give a whole number."
        elif pages and (not page or page < 0 or amount % page):
            remedy = "Give a multiple of the page size, with a name such as hugepages-2Mi."
        else:
            continue
        yield refused(f"asks for {shown(given)} of {name}.", remedy)
    low, high = amount_of(str(request)), amount_of(str(limit))
    if low is not None and high is not None and low > high:
        yield refused(
            f"requests {request} of {name}, above its limit of {limit}.", "Raise the limit, or lower the request."
        )
    elif (pages or extended) and low is not None and (limit is None or (high is not None and low < high)):
        has = "no limit" if limit is None else f"a limit of {limit}"
        yield refused(
            f"requests {request} of {name}, with {has}.", "Give a limit that equals the request, or only a limit."
        )
