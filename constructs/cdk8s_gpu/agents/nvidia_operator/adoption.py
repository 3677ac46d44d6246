"""Taking over a live release of NVIDIA's operator."""

from cdk8s_gpu.agents.nvidia_operator.description import OPERATOR
from cdk8s_gpu.agents.nvidia_operator.operands import GROUP
from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps
from cdk8s_gpu.agents.nvidia_operator.sections import RELEASE, VERSION, is_on
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.charts.keys import merged
from cdk8s_gpu.charts.release import Release, as_live, without_crds
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.props import pick


def adopt(props: NvidiaGpuOperatorProps, release: Release) -> NvidiaGpuOperatorProps:
    controller = release.require(OPERATOR, props.controller.name)
    if not props.controller.image and controller.agent_version() != RELEASE:
        release.warn(
            f"it runs another release of the operator than the props' {VERSION}, so the takeover is an upgrade. "
            "Pass crds=True, or upstream's CRDs of that release, and read the diff."
        )
    changes: Json = {"controller": as_live(props.controller, controller), **without_crds(props)}
    policies = release.objects(GROUP, "ClusterPolicy")
    if not policies:
        release.warn("it holds no ClusterPolicy. Give the cluster's name as policy_name: a second one is ignored.")
        return props.replace(**changes)
    return props.replace(**changes, policy_name=policies[0].name, **_as_running(props, policies[0].spec, release))


def _as_running(props: NvidiaGpuOperatorProps, spec: Json, release: Release) -> Json:
    """Returns the live driver's settings that the props leave open, since a change would evict all GPU pods."""
    kept: Json = {name: dig(spec, name, "enabled") is not False for name in ("driver", "toolkit")}
    version = dig(spec, "driver", "version") if is_on(spec, "driver") and pick(props.driver, True) else None
    if version and version != props.driver_version:
        kept["driver_version"] = version
        if "driver_version" in props.model_fields_set:
            release.warn(
                f"its driver is {version}, and the props' {props.driver_version} will replace it on every node."
            )
    kept = {name: value for name, value in kept.items() if name not in props.model_fields_set}
    if labels := dig(spec, "daemonsets", "labels"):
        kept["patch"] = merged({"spec": {"daemonsets": {"labels": labels}}}, props.patch or {})
    return kept
