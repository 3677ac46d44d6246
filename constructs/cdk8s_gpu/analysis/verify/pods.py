"""What is kept of a live pod, and what its status says is wrong with it.

Of a container's status only the reason and the exit code are kept. Its message may quote the environment.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Place
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.images import parse_image

_LOOP_RESTARTS = 3
_STABLE_SECONDS = 24 * 60 * 60
"""A container that ran for this long before it ended is in no loop, however many restarts its pod has gathered."""
_NODE_WENT_DOWN = "Unknown"
"""The reason that a container gets when its node goes down under it."""
_STARTING = ("ContainerCreating", "PodInitializing")
_PULL = "Check the image's name, the pull secret, and that the node reaches the registry."
_LOGS = "Read its log with `kubectl logs --previous`."
_EVENTS = "Read its events with `kubectl describe pod`."
_REMEDIES = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"), _PULL),
    "CreateContainerConfigError": "Create the ConfigMap or Secret that `kubectl describe pod` names.",
    "CrashLoopBackOff": _LOGS,
}


class CrashLoop(NamedTuple):
    """A container that has restarted again and again. It may be running, and even ready, at this moment."""

    ended: float
    restarts: int
    fault: Finding


class LivePod(NamedTuple):
    namespace: str
    name: str
    node: str
    daemon_set: str
    """The name of the DaemonSet that owns it. It is empty if none does."""
    labels: Mapping[str, str]
    images: Mapping[str, str]
    """Each container's image, by the container's name."""
    created: float
    deleted: float | None
    """When its deletion was asked for."""
    running: bool
    fault: Finding | None
    """Why it is not ready, as a clause such as "container a is in CrashLoopBackOff". It is None if it is ready."""
    has_failed: bool
    """Whether something has gone wrong with it, as opposed to taking its time."""
    ready_since: float
    """When the pod became ready, or 0 if it is not."""
    started: float
    """When the pod was made, or when one of its containers last started."""
    running_since: float
    """When the first of its running containers started, or 0."""
    loop: CrashLoop | None


def parse_time(text: str | None) -> float:
    """Returns a timestamp in seconds. An absent one gives 0, which is long ago."""
    return datetime.fromisoformat(text).timestamp() if text else 0.0


def pod_from_object(body: Json) -> LivePod:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status") or {}
    owners = {owner["kind"]: owner["name"] for owner in metadata.get("ownerReferences") or ()}
    conditions = {condition["type"]: condition for condition in status.get("conditions") or ()}
    ready = str(dig(conditions, "Ready", "status")) == "True"
    deadline = metadata.get("deletionTimestamp")
    created, containers = parse_time(metadata.get("creationTimestamp")), _containers(status)
    starts = [parse_time(dig(container, "state", "running", "startedAt")) for container in containers.values()]
    loops = filter(None, (_crash_loop(title, container) for title, container in containers.items()))
    fault, has_failed = (None, False) if ready else _why_not_ready(status, conditions)
    return LivePod(
        namespace=metadata.get("namespace") or "default",
        name=metadata["name"],
        node=str(spec.get("nodeName") or _intended_node(spec)),
        daemon_set=str(owners.get("DaemonSet", "")),
        labels=dict(metadata.get("labels") or {}),
        images=images_of((*spec["containers"], *(spec.get("initContainers") or ()))),
        created=created,
        deleted=parse_time(deadline) - (metadata.get("deletionGracePeriodSeconds") or 0) if deadline else None,
        running=status.get("phase") == "Running",
        fault=fault,
        has_failed=has_failed,
        ready_since=parse_time(conditions["Ready"].get("lastTransitionTime")) if ready else 0,
        started=max([created, *starts]),
        running_since=min(filter(None, starts), default=0),
        loop=max(loops, key=lambda loop: (loop.ended, loop.fault.problem), default=None),
    )


def images_of(containers: Iterable[Mapping[str, object]]) -> dict[str, str]:
    return {str(container.get("name")): str(container.get("image", "")) for container in containers}


def other_image(wanted: Mapping[str, str], seen: Mapping[str, str]) -> tuple[str, str] | None:
    """Returns the first image that is not the wanted one, and the wanted one. Injected containers are left aside."""
    pairs = ((seen[name], image) for name, image in wanted.items() if seen.get(name, image) != image)
    return next((pair for pair in pairs if not _is_mirrored(*pair)), None)


def _is_mirrored(seen: str, wanted: str) -> bool:
    """Returns whether the images differ only as a webhook may make them: by a mirror, or by an added digest."""
    live, stated = parse_image(seen), parse_image(wanted)
    if stated.digest:
        return live.digest == stated.digest
    names = {image.repository.rpartition("/")[2] for image in (live, stated)}
    return len(names) == 1 and (live.tag or "latest") == (stated.tag or "latest")


def operand_image(wanted: str, seen: Mapping[str, str]) -> str:
    """Returns the image that stands for the wanted one in an operator's pod, whose containers' names are not known."""
    name = parse_image(wanted).repository.rpartition("/")[2]
    return next((image for image in seen.values() if parse_image(image).repository.rpartition("/")[2] == name), "")


def has_version(seen: str, wanted: str) -> bool:
    """Returns whether an operand's image has the wanted tag or digest. An operator may add the system to a tag."""
    live, stated = parse_image(seen), parse_image(wanted)
    if stated.digest:
        return live.digest == stated.digest
    return f"{live.tag or 'latest'}-".startswith(f"{stated.tag or 'latest'}-")


def _intended_node(spec: Json) -> str:
    """Returns the node of a pod that is not scheduled yet. The DaemonSet controller ties it there by affinity."""
    terms = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    return next((field["values"][0] for term in terms or () for field in term.get("matchFields") or ()), "")


def pod_fault(cause: str, remedy: str, container: Json | None = None) -> Finding:
    """Returns a finding on a pod, or on the container with this status.

    It is reported, with its workload as the subject, once the pod has had its time.
    """
    return Finding("error", Place("Container", name=container["name"]) if container else NOWHERE, cause, remedy)


def _why_not_ready(status: Json, conditions: Mapping[str, Json]) -> tuple[Finding, bool]:
    """Returns what keeps a pod from being ready, and whether that is a failure which no waiting mends."""
    if str(dig(conditions, "PodScheduled", "status")) == "False":
        said = str(conditions["PodScheduled"].get("message") or "no reason is given").partition(" preemption:")[0]
        remedy = "Free what the scheduler asks for on the node."
        return pod_fault(f"it cannot be scheduled ({said.rstrip('.')})", remedy), False
    if status.get("phase") == "Failed":
        return pod_fault(f"it has failed ({status.get('reason') or 'no reason is given'})", _EVENTS), True
    waiting = []
    for title, container in _containers(status).items():
        if not container.get("ready") and (found := _container_fault(title, container)):
            fault, has_failed = found
            if has_failed:
                return fault, True
            waiting.append(fault)
    return (waiting[0] if waiting else pod_fault("the kubelet has not reported its containers", _EVENTS)), False


def _containers(status: Json) -> dict[str, Json]:
    """Returns each container's status, under the words that a finding uses for it."""
    return {
        f"{noun} {container['name']}": container
        for key, noun in (("initContainerStatuses", "init container"), ("containerStatuses", "container"))
        for container in status.get(key) or ()
    }


def _ending(ended: Json) -> tuple[str, str]:
    """Returns how a container ended, and the remedy."""
    if ended.get("reason") == "OOMKilled":
        return "ran out of memory", "Raise its memory limit."
    return f"exited with status {ended.get('exitCode')}", _LOGS


def _crash_loop(title: str, container: Json) -> CrashLoop | None:
    restarts = int(container.get("restartCount") or 0)
    if restarts < _LOOP_RESTARTS:
        return None
    ended = dig(container, "lastState", "terminated") or {}
    start, end = parse_time(ended.get("startedAt")), parse_time(ended.get("finishedAt"))
    is_done = title.startswith("init") and dig(container, "state", "terminated", "exitCode") == 0
    if is_done or ended.get("reason") == _NODE_WENT_DOWN or (start and end - start >= _STABLE_SECONDS):
        return None
    how, remedy = _ending(ended)
    return CrashLoop(end, restarts, pod_fault(f"{title} keeps restarting, and last {how}", remedy, container))


def _container_fault(title: str, container: Json) -> tuple[Finding, bool] | None:
    """Returns why a container is not ready, and whether it has failed. It is None for one that ended well."""
    state = container.get("state") or {}
    ended = state.get("terminated") or dig(container, "lastState", "terminated") or {}
    how, remedy = _ending(ended)
    if "waiting" in state:
        reason = str(dig(state, "waiting", "reason") or _STARTING[0])
        if reason == "CrashLoopBackOff" and ended:
            return pod_fault(f"{title} is in {reason}, and last {how}", remedy, container), True
        return pod_fault(f"{title} is in {reason}", _REMEDIES.get(reason, _EVENTS), container), reason not in _STARTING
    if "terminated" in state:
        if not ended.get("exitCode"):
            return None
        return pod_fault(f"{title} {how}", remedy, container), ended.get("reason") != _NODE_WENT_DOWN
    waits_for = "has not finished" if title.startswith("init") else "runs, and has not passed its probe"
    return pod_fault(f"{title} {waits_for}", "Read its log with `kubectl logs`.", container), False
