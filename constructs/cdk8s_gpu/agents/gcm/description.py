"""The facts of GCM, and of node-problem-detector, which runs its health checks."""

import functools
from collections.abc import Sequence

from cdk8s_gpu.agents.gcm.checks import address_in, conditions, host_engines, miscounted
from cdk8s_gpu.agents.gcm.monitor_faults import bad_monitors
from cdk8s_gpu.analysis.checks.base import for_programs
from cdk8s_gpu.analysis.descriptions import Job, Listener, Right
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload, flag
from cdk8s_gpu.analysis.inventory.command_line import invocations
from cdk8s_gpu.model.versions import Version

PROMETHEUS_PORT = 20257
RIGHTS = (
    Right("", "nodes", "get list", spare="list"),
    Right("", "nodes/status", "patch"),
    Right("", "events", "create patch update", spare="update"),
)


def _listeners(version: Version, arguments: Sequence[str]) -> list[Listener]:
    health, metrics = address_in(arguments, "address"), address_in(arguments, "prometheus-address")
    paths = ("/healthz", "/conditions", "/debug/pprof")
    remedy = "Pass --port=0 to node-problem-detector, or another port"
    return [
        Listener(20256, "--port", "extra_args", paths, address=health, remedy=remedy),
        Listener(PROMETHEUS_PORT, "--prometheus-port", "prometheus_port", ("/metrics",), address=metrics),
    ]


def _rights(objects: Objects, workload: Workload) -> Sequence[Right]:
    arguments = workload.agent_arguments()
    if arguments is None or flag(arguments, "enable-k8s-exporter") == "false" or flag(arguments, "apiserver-override"):
        return ()
    return RIGHTS


_NAME = "node-problem-detector"
_gcm = functools.partial(Program, needs="nvidia", architectures=("amd64",), shares_executable=True)
HEALTH = _gcm(
    title="GCM health agent",
    job=Job.HEALTH,
    image="ghcr.io/facebookresearch/gcm-npd:dcgm4",
    image_names=("gcm-npd",),
    executable=_NAME,
    recognises=lambda container: any(
        executable == _NAME and "gcm_monitor" in " ".join(container.get("args", ()))
        for executable, *_ in invocations(container)
    ),
    listeners=_listeners,
    conditions=conditions,
    rights=_rights,
)
_METRICS = _gcm(title="GCM metrics agent", job=Job.PUSHER, image_names=("facebookresearch-gcm",), executable="gcm")
_DETECTOR = Program(
    title=_NAME,
    job=Job.PROBLEM_DETECTOR,
    image_names=(_NAME,),
    executable=_NAME,
    listeners=_listeners,
    conditions=conditions,
    rights=_rights,
)
AGENT = Description(programs=(HEALTH, _METRICS, _DETECTOR), started_listeners=host_engines)

CHECKS = (
    for_programs("wrong-node", miscounted, HEALTH),
    for_programs("agent-config", bad_monitors, HEALTH, _DETECTOR),
)
