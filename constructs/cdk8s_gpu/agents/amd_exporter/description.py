"""The facts of AMD's device metrics exporter."""

import re
from collections.abc import Iterator

from cdk8s_gpu.analysis.descriptions import Job, Listener, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload, env_value

REPOSITORY = "docker.io/rocm/device-metrics-exporter"
PORT, PORT_VARIABLE = 5000, "METRICS_EXPORTER_PORT"
RIGHTS = (
    Right("", "pods", "get list watch", spare="get list watch"),  # Early releases have only the rule for nodes.
    Right("", "nodes", "get list watch update", spare="list watch"),
    Right("", "events", "create", spare="create"),
)


def _listeners(objects: Objects, workload: Workload) -> Iterator[Listener]:
    """Yields the exporter's port if its env variable gives one. Otherwise its config file may, so it is not known."""
    if workload.runs(EXPORTER):
        port = env_value(workload.agent_container, PORT_VARIABLE) or ""
        if re.fullmatch(r"[0-9]{1,5}", port):
            yield Listener(int(port), PORT_VARIABLE, "port", ("/metrics",))


EXPORTER = Program(
    title="AMD exporter",
    job=Job.METRICS,
    needs="amd",
    image=f"{REPOSITORY}:v1.5.2",
    image_names=("device-metrics-exporter",),
    architectures=("amd64",),
    rights=lambda objects, workload: RIGHTS,
)
AGENT = Description(programs=(EXPORTER,), started_listeners=_listeners)
