"""Renders GCM's health checks as a DaemonSet of node-problem-detector, with its monitor's config and its scripts."""

import json
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.gcm.description import ENGINE_PORT, HEALTH, PROMETHEUS_PORT, RIGHTS
from cdk8s_gpu.agents.gcm.props import GcmAgent, HealthCheck
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.render import Account, WorkloadDefaults, builders
from cdk8s_gpu.render.driver_access import driver_access
from cdk8s_gpu.render.start_up import SCRIPTS, script
from cdk8s_gpu.render.target import AMD64, Target, require_any

_METRICS_PORT = "prometheus"

_ENGINE_WAIT_SECONDS = 30
_API_SERVER_WAIT_SECONDS = 300  # node-problem-detector serves nothing until then.

_WRAPPER = "run_health_check.sh"


class _Rule(NamedTuple):
    """One of GCM's checks, as a rule of node-problem-detector's custom plugin monitor."""

    condition: str
    reason_stem: str
    args: list[str]
    message: str
    timeout_seconds: int
    """It is 0 if the monitor's time-out applies."""

    def default_condition(self) -> Json:
        return {"type": self.condition, "reason": f"{self.reason_stem}CheckPassed", "message": self.message}

    def entry(self) -> Json:
        entry = {
            "type": "permanent",
            "condition": self.condition,
            "reason": f"{self.reason_stem}CheckFailed",
            "path": f"{SCRIPTS}/{_WRAPPER}",
            "args": self.args,
        }
        if self.timeout_seconds:
            entry["args"] = [f"--within={self.timeout_seconds}", *self.args]
            entry["timeout"] = f"{self.timeout_seconds}s"
        return builders.compact(entry)


def render(target: Target, props: GpuHealthProps, agent: GcmAgent) -> Iterator[WorkloadDefaults]:
    name = pick(props.name, "gcm-health-checks")
    port = pick(agent.prometheus_port, target.free_port(PROMETHEUS_PORT, agent.host_engine_port))
    engine_port = 0 if given(agent.host_engine) else pick(agent.host_engine_port, target.free_port(ENGINE_PORT, port))
    if engine_port and agent.diag_level > 1 and not props.image:
        raise ConfigError(
            f"diag_level {agent.diag_level} needs DCGM's CUDA plugins, which {HEALTH.image} lacks. "
            "Use level 1, an image that has them, or an outside host_engine."
        )
    rules = _rules_of(agent, f"127.0.0.1:{engine_port}" if engine_port else agent.host_engine or "")
    driver = driver_access(pick(props.driver, target.platform.driver))
    container = {
        "name": "node-problem-detector",
        "image": HEALTH.image,
        "command": ["/usr/local/bin/node-problem-detector"],
        "args": [
            "--logtostderr",
            "--config.custom-plugin-monitor=/config/gcm_monitor.json",
            "--prometheus-address=0.0.0.0",
            f"--prometheus-port={int(port)}",
            "--port=0",  # Its second port serves nothing that is needed, and a platform's own detector may hold it.
        ],
        "env": [
            *builders.field_env(NODE_NAME="spec.nodeName", NODE_IP="status.hostIP"),
            *driver.env,
            *builders.env(LC_ALL="C.UTF-8"),
        ],
        **(_port_and_probes(port, agent) if port else {}),
        "resources": builders.resources("100m", "256Mi", "1Gi", "1"),
        "securityContext": {"privileged": True, "capabilities": {"add": ["SYSLOG"]}},
        "volumeMounts": [
            builders.mount("host-root", "/host", read_only=True),
            builders.mount("monitor-config", "/config", read_only=True),
            builders.mount("tmp", "/tmp"),
            *driver.mounts,
        ],
    }
    pod = {
        "priorityClassName": "system-node-critical",
        "runtimeClassName": target.platform.runtime_class,
        "hostNetwork": True,
        "hostPID": True,
        "affinity": require_any(target.vendor_terms("nvidia"), AMD64),
        "tolerations": target.tolerations(builders.toleration(NVIDIA.resource)),
        "volumes": [
            builders.host_volume("host-root", "/"),
            builders.config_volume("monitor-config", f"{name}-monitor"),
            {"name": "tmp", "emptyDir": {"sizeLimit": "64Mi"}},
            *driver.volumes,
        ],
    }
    yield WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        account=Account.granting(name, RIGHTS),
        config_maps={f"{name}-monitor": {"gcm_monitor.json": _monitor_config(agent, rules)}},
        one_per_node=bool(engine_port),
        holds_gpu=True,
        has_shell=True,
        start_steps=_start_steps(agent, engine_port),
        scripts={_WRAPPER: _wrapper(agent), **_dcgmi(agent, rules)},
        metrics_port=_METRICS_PORT,
        conditions=[rule.condition for rule in rules],
    )


def _port_and_probes(port: int, agent: GcmAgent) -> Json:
    # Without a startup probe, the liveness probe would kill a pod that is still waiting for its driver.
    patience = agent.driver_wait_seconds + _ENGINE_WAIT_SECONDS + _API_SERVER_WAIT_SECONDS
    return {
        "ports": [{"name": _METRICS_PORT, "containerPort": port}],
        "startupProbe": builders.http_probe(
            "/metrics", _METRICS_PORT, periodSeconds=10, failureThreshold=patience // 10 + 1
        ),
        "livenessProbe": builders.http_probe("/metrics", _METRICS_PORT, initialDelaySeconds=30, periodSeconds=60),
    }


def _start_steps(agent: GcmAgent, engine_port: int) -> list[str]:
    steps = []
    if agent.driver_wait_seconds:
        steps.append(_script("wait_for_driver.sh", seconds=agent.driver_wait_seconds))
    if agent.persistence_mode:
        steps.append(_script("persistence_mode.sh"))
    if engine_port and agent.link_cuda_plugins:
        steps.append(_script("link_cuda_plugins.sh"))
    if engine_port:
        steps.append(_script("host_engine.sh", port=engine_port, seconds=_ENGINE_WAIT_SECONDS))
    return [_script("common.sh"), *steps] if steps else []


def _wrapper(agent: GcmAgent) -> str:
    options = [word for option in agent.sink_options for word in ("--sink-opt", option)]
    common = [agent.cluster_name, "app", f"--sink={agent.sink}", "--log-level=CRITICAL", *options, "--verbose-out"]
    return _script(
        _WRAPPER,
        seconds=agent.timeout_seconds,
        retries=agent.retries,
        retry_delay=agent.retry_delay_seconds,
        common_args=shlex.join(common),
    )


def _dcgmi(agent: GcmAgent, rules: list[_Rule]) -> dict[str, str]:
    """Returns a wrapper of `dcgmi` whose diagnostic does not ask for persistence mode, if the agent needs one."""
    diagnoses = any(rule.args[:2] == ["check-dcgmi", "diag"] for rule in rules)
    return {"dcgmi": _script("dcgmi.sh")} if diagnoses and not agent.persistence_mode else {}


def _script(name: str, **words: object) -> str:
    return script("cdk8s_gpu.agents.gcm", name, **words)


def _rules_of(agent: GcmAgent, engine: str) -> list[_Rule]:
    """Returns a rule for each check that is on. `engine` is the host engine's address, or empty if there is none."""
    ecc = [
        *("check-nvidia-smi", "-c", "ecc_uncorrected_volatile_total", "-c", "ecc_corrected_volatile_total"),
        f"--ecc_uncorrected_volatile_threshold={agent.ecc_uncorrected_threshold}",
        f"--ecc_corrected_volatile_threshold={agent.ecc_corrected_threshold}",
    ]
    count = ["check-nvidia-smi", "-c", "gpu_num", f"--gpu_num={agent.gpu_count}"]
    nvlink = ["check-dcgmi", "nvlink", "-c", "nvlink_status", "--host", engine]
    # Only DCGM 3 reports this test apart, so that GCM can leave it out. For DCGM 4, see scripts/dcgmi.sh.
    excluded = [] if agent.persistence_mode else ["--exclude_category=Persistence Mode"]
    diag = ["check-dcgmi", "diag", f"--diag_level={agent.diag_level}", *excluded, "--host", engine]
    counts_gpus = pick(agent.gpu_count_check, bool(agent.gpu_count))
    defaults = [
        (agent.xid_check, "GcmXidErrors", ["check-syslogs", "xid"], "XID errors"),
        (agent.ecc_check, "GcmSmiEcc", ecc, "nvidia-smi ECC"),
        (counts_gpus, "GcmSmiDisconnected", count, "nvidia-smi GPU connectivity"),
        (agent.zombie_check, "GcmProcZombie", ["check-process", "check-zombie"], "Zombie process"),
        (pick(agent.nvlink_check, bool(engine)), "GcmDcgmiNvlinkStatus", nvlink, "DCGM NVLink status"),
        (pick(agent.diag_check, bool(engine)), "GcmDcgmiDiag", diag, "DCGM diagnostics"),
    ]
    own = []
    for choice, stem, args, subject in defaults:
        if choice:
            own.append(_rule_from(choice, f"{stem}Problem", stem, args, subject))
    extra = [_rule_from(check, check.condition, check.condition, [], check.condition) for check in agent.extra_checks]
    for group in (own, extra):
        conditions = [rule.condition for rule in group]
        for condition in conditions:
            if conditions.count(condition) > 1:
                raise ConfigError(f"two checks report the condition {condition!r}. Rename one.")
    rules = {rule.condition: rule for rule in (*own, *extra)}  # An extra check replaces a default one.
    if not rules:
        raise ConfigError("every check is off, so the agent would report nothing. Turn one on, or add extra_checks.")
    for rule in rules.values():
        if rule.timeout_seconds > agent.timeout_seconds:
            raise ConfigError(
                f"{rule.condition}: timeout_seconds is {rule.timeout_seconds}, so the agent would not start. "
                f"Lower it to {agent.timeout_seconds}, or raise GcmAgent.timeout_seconds."
            )
    return list(rules.values())


def _rule_from(choice: HealthCheck | bool, condition: str, stem: str, args: list[str], subject: str) -> _Rule:
    """Returns a check's rule: the defaults in the arguments, with what the user's `HealthCheck` changes."""
    check = choice if isinstance(choice, HealthCheck) else HealthCheck()
    return _Rule(
        pick(check.condition, condition),
        pick(check.condition, stem),
        [*pick(check.args, args), *check.extra_args],
        pick(check.message, f"{subject} check passed"),
        pick(check.timeout_seconds, 0),
    )


def _monitor_config(agent: GcmAgent, rules: list[_Rule]) -> str:
    config = {
        "plugin": "custom",
        "source": "gcm-health-checks",
        "metricsReporting": True,
        "pluginConfig": {
            "invoke_interval": f"{agent.interval_seconds}s",
            "timeout": f"{agent.timeout_seconds}s",
            "max_output_length": agent.max_output_length,
            "concurrency": agent.concurrency,
            "enable_message_change_based_condition_update": False,
        },
        "conditions": [rule.default_condition() for rule in rules],
        "rules": [rule.entry() for rule in rules],
    }
    return json.dumps(config, indent=2) + "\n"
