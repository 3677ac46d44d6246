"""The facts of NVIDIA's DCGM exporter."""

from cdk8s_gpu.agents.dcgm_exporter import checks, settings
from cdk8s_gpu.agents.exporter_checks import miscounting_alert
from cdk8s_gpu.analysis.checks.base import for_programs
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload
from cdk8s_gpu.model.versions import Version

NAME = "dcgm-exporter"
REPOSITORY = f"nvcr.io/nvidia/k8s/{NAME}"
RELEASE: Version = (4, 8, 4)
TAGS: dict[Version, str] = {
    (4, 8, 2): "4.5.3-4.8.2-distroless",
    (4, 8, 3): "4.6.0-4.8.3-distroless",
    (4, 8, 4): "4.6.1-4.8.4-distroless",
    (4, 9, 0): "4.7.0-4.9.0-distroless",
}


def rights(*, pods: bool, dra: bool) -> list[Right]:
    """The kubelet tells it a pod's name and namespace. Anything more comes from the API server."""
    wanted = {("", "pods"): pods or dra, ("resource.k8s.io", "resourceslices"): dra}
    return [Right(*resource, "get list watch", spare="get") for resource, needed in wanted.items() if needed]


def _rights_of(objects: Objects, workload: Workload) -> list[Right]:
    pods = settings.POD_LABELS.is_on_in(workload) or settings.POD_UID.is_on_in(workload)
    return rights(pods=bool(pods), dra=bool(settings.DRA.is_on_in(workload)))


EXPORTER = Program(
    title="DCGM exporter",
    job=Job.METRICS,
    needs="nvidia",
    image=f"{REPOSITORY}:{TAGS[RELEASE]}",
    image_names=(NAME,),
    executable=NAME,
    rights=_rights_of,
)
AGENT = Description(programs=(EXPORTER,), started_listeners=checks.listeners)

CHECKS = (
    for_programs("agent-config", checks.misconfigured, EXPORTER),
    for_programs("agent-version", checks.too_old, EXPORTER),
    for_programs("probe-port", checks.misdirected_probes, EXPORTER),
    for_programs("wrong-node", miscounting_alert, EXPORTER),
)
