"""Reads the values of GCM's chart."""

import re

from cdk8s_gpu.agents.chart_props import ChartProps
from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.gcm.description import HEALTH, PROMETHEUS_PORT
from cdk8s_gpu.agents.gcm.props import GcmAgent, HealthCheck
from cdk8s_gpu.charts.chart import ACCOUNT_KEYS, COMMON_KEYS, HelmChart
from cdk8s_gpu.charts.draft import Draft, pull_secrets
from cdk8s_gpu.charts.keys import Open
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import Json, Version, shown
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.render import builders

_CHECK_KEYS = {"condition": str, "message": str, "args": list}
_JOB_KEYS = ("namespace", "labelSelector", "jobIdLabel", "userLabel", "orgIdLabel", "projectIdLabel")


def keys(version: Version) -> Json:
    return {
        **COMMON_KEYS,
        "imagePullSecrets": [],
        "serviceAccount": ACCOUNT_KEYS,
        "monitoring": {**_daemon_set_keys("gcm", {}), "sink": "", "interval": 60, "extraArgs": []},
        "healthChecks": {
            **_daemon_set_keys("gcm-npd", {"nvidia.com/gpu": 0}),
            "sink": "stdout",
            "invokeInterval": 300,
            "timeout": 480,
            "maxRetries": 2,
            "retrySleep": 30,
            "concurrency": 3,
            "gpuCount": 8,
            "extraChecks": [],
            "prometheus": {"port": PROMETHEUS_PORT},
            "jobMetadata": {"enabled": False, **dict.fromkeys(_JOB_KEYS, "")},
            # Proposed upstream.
            "initScript": "",
            "extraVolumes": [],
            "extraVolumeMounts": [],
        },
    }


def _daemon_set_keys(image: str, other_limits: Json) -> Json:
    resources = builders.resources("100m", "256Mi", "1Gi", "1")
    resources["limits"] |= other_limits
    return {
        "enabled": True,
        "image": {"repository": f"ghcr.io/facebookresearch/{image}", "tag": "", "pullPolicy": "IfNotPresent"},
        "cluster": "",
        "sinkOpts": [],
        "extraEnv": [],
        "resources": Open(resources),
        "nodeSelector": Open(),
        "tolerations": [builders.toleration("nvidia.com/gpu")],
        "affinity": Open(),
    }


def props(values: Values, version: Version) -> ChartProps:
    values.unsupported("monitoring", "enabled", "GCM's metrics DaemonSet is not rendered here; keep the release's")
    if not values.is_on("healthChecks"):
        return ChartProps()
    checks = values.under("healthChecks")
    checks.unsupported("jobMetadata", "enabled", "its Role and env variables are not rendered")
    draft = Draft(checks, agent=_agent(checks))
    if stem := values["fullnameOverride"]:
        draft.set("name", f"{stem}-health-checks", "fullnameOverride", values)
    draft.take_image(checks, parse_image(HEALTH.image).tag)
    # The chart needs no label on a node, and the library's default affinity does.
    draft.set("affinity", checks["affinity"] or False, "affinity")
    draft.take(image_pull_policy="image.pullPolicy", init_script="initScript")
    draft.take_or_off(node_selector="nodeSelector", tolerations="tolerations", resources="resources")
    draft.take_or_off(extra_env="extraEnv", extra_volumes="extraVolumes", extra_volume_mounts="extraVolumeMounts")
    draft.patch_pod(imagePullSecrets=pull_secrets(values))
    return ChartProps(health=(draft.build(GpuHealthProps),))


def _agent(values: Values) -> GcmAgent:
    # The chart starts no host engine and waits for no driver. Its checks dial an engine at the node's address.
    draft = Draft(values, host_engine="${NODE_IP}", driver_wait_seconds=0, zombie_check=True)
    draft.set("gpu_count", values["gpuCount"], "gpuCount")
    draft.set("sink", values["sink"] or "stdout", "sink")
    draft.take(prometheus_port="prometheus.port", cluster_name="cluster", sink_options="sinkOpts")
    draft.take(interval_seconds="invokeInterval", timeout_seconds="timeout")
    values.leave("concurrency", "each check has a monitor of its own, so all run at once")
    draft.take(retries="maxRetries", retry_delay_seconds="retrySleep")
    if entries := values["extraChecks"]:
        draft.set("extra_checks", [_check(values, str(at), entry) for at, entry in enumerate(entries)], "extraChecks")
    return draft.build(GcmAgent)


def _check(values: Values, index: str, entry: object) -> HealthCheck:
    if not isinstance(entry, dict):
        raise values.error("extraChecks", f"[{index}]: got {shown(masked(entry))}. Give a map with condition and args.")
    check = values.document("extraChecks", index, _CHECK_KEYS, [entry])
    args = [str(word) if type(word) is int else word for word in check["args"] or ()]
    draft = Draft(check)
    draft.take(condition="condition", message="message")
    draft.set("args", args, "args")
    result = draft.build(HealthCheck)
    if any(re.search(r"[\s$`'\"|;&<>*\\]", word.replace("${NODE_IP}", "")) for word in args):
        check.report("args", "the chart evaluates these as shell text, and here each is one literal word")
    return result


CHART = HelmChart("gcm", keys, props)
