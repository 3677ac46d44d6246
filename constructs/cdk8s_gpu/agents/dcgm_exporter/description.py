"""The facts of NVIDIA's DCGM exporter."""

from cdk8s_gpu.agents.dcgm_exporter import settings
from cdk8s_gpu.analysis.descriptions import Job, Listener, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload
from cdk8s_gpu.model.versions import Version

NAME = "dcgm-exporter"
REPOSITORY = f"nvcr.io/nvidia/k8s/{NAME}"
RELEASE: Version = (4, 9, 0)
TAGS: dict[Version, str] = {
    (4, 8, 2): "4.5.3-4.8.2-distroless",
    (4, 8, 3): "4.6.0-4.8.3-distroless",
    (4, 8, 4): "4.6.1-4.8.4-distroless",
    (4, 9, 0): "4.9.0",
}


def rights(*, pods: bool, dra: bool) -> list[Right]:
    """Returns the exporter's rights. It needs none for a pod's name and namespace, which the kubelet tells it."""
    needed = []
    if pods or dra:
        needed.append(Right("", "pods", "get list watch", spare="get"))
    if dra:
        needed.append(Right("resource.k8s.io", "resourceslices", "get list watch", spare="get"))
    return needed


def _rights_of(objects: Objects, workload: Workload) -> list[Right]:
    pods = settings.POD_LABELS.is_on_in(workload) or settings.POD_UID.is_on_in(workload)
    return rights(pods=bool(pods), dra=bool(settings.DRA.is_on_in(workload)))


def listeners(objects: Objects, workload: Workload) -> list[Listener]:
    """Returns the port that the workload opens, if it runs the exporter. A variable may give the address."""
    if not workload.runs(EXPORTER):
        return []
    return settings.listener_at(settings.LISTEN.value_in(workload, f":{settings.PORT}"))


EXPORTER = Program(
    title="DCGM exporter",
    if_doubled="Only one engine can read the profiling counters.",
    to_run_two="If both must stay, point them at one engine with -r, or give only one profiling fields.",
    job=Job.METRICS,
    needs="nvidia",
    image=f"{REPOSITORY}:{TAGS[RELEASE]}",
    image_names=(NAME,),
    executable=NAME,
    rights=_rights_of,
)
AGENT = Description(programs=(EXPORTER,), started_listeners=listeners)
