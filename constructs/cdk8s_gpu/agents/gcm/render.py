"""Renders GCM's health checks as a DaemonSet of node-problem-detector, with its monitors and its scripts."""

import json
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from cdk8s_gpu.agents.choices import GpuHealthProps
from cdk8s_gpu.agents.gcm.description import ENGINE_PORT, HEALTH, PASSED, PROMETHEUS_PORT, RIGHTS
from cdk8s_gpu.agents.gcm.pools import GpuCounts, gpu_counts
from cdk8s_gpu.agents.gcm.props import GcmAgent, HealthCheck
from cdk8s_gpu.agents.gcm.report import HealthReport
from cdk8s_gpu.analysis.selectors import Term, node_terms
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.props import given, pick
from cdk8s_gpu.model.vendors import NVIDIA
from cdk8s_gpu.render import Account, WorkloadDefaults, builders
from cdk8s_gpu.render.driver_access import DriverUser, driver_access
from cdk8s_gpu.render.objects import Part
from cdk8s_gpu.render.pool_choice import narrowed, pool_terms
from cdk8s_gpu.render.start_up import SCRIPTS, script
from cdk8s_gpu.render.target import AMD64, Target, require_any

_METRICS_PORT = "prometheus"

_ENGINE_WAIT_SECONDS = 30
_API_SERVER_WAIT_SECONDS = 300  # node-problem-detector serves nothing until then.

_PASSED_INTERVAL_SECONDS = 10

_WRAPPER, _PASSED_SCRIPT = "run_health_check.sh", "checks_passed.sh"
_OWN_COUNT = "--gpu_num=${GPU_COUNT}"
_RESULTS = "/tmp/gcm-results"
_XID_FOLDER = "/run/gcm-xids"
"""It is on the node, so that it outlives the pod. Systems with a read-only root can write there too."""


class _Rule(NamedTuple):
    """One of GCM's checks, as a rule of node-problem-detector's custom plugin monitor."""

    condition: str
    reason_stem: str
    args: list[str]
    message: str
    timeout_seconds: int
    """It is 0 if the monitor's time-out applies."""


def render(target: Target, props: GpuHealthProps, agent: GcmAgent) -> Iterator[Part]:
    name = pick(props.name, "gcm-health-checks")
    port = pick(agent.prometheus_port, target.free_port(PROMETHEUS_PORT, agent.host_engine_port))
    engine_port = 0 if given(agent.host_engine) else pick(agent.host_engine_port, target.free_port(ENGINE_PORT, port))
    if engine_port and agent.diag_level > 1 and not props.image:
        raise ConfigError(
            f"diag_level {agent.diag_level} needs DCGM's CUDA plugins, which {HEALTH.image} lacks. "
            "Use level 1, an image that has them, or an outside host_engine."
        )
    rules, faults = _rules_of(agent, f"127.0.0.1:{engine_port}" if engine_port else agent.host_engine or "")
    monitors = {rule.condition: _monitor(agent, rule, is_recorded=rule.condition in faults) for rule in rules}
    if faults:
        monitors[PASSED] = _passed_monitor(agent, faults)
    files = {f"gcm_monitor_{key}.json": json.dumps(config, indent=2) + "\n" for key, config in monitors.items()}
    counts = _counts(target) if any(_OWN_COUNT in rule.args for rule in rules) else None
    reads_log = any(rule.args[:2] == ["check-syslogs", "xid"] for rule in rules)
    layout = pick(props.driver, target.platform.driver)
    driver = driver_access(layout)
    has_operator = bool(target.platform.gpu_client_label or target.platform.own_gpu_operator)
    container = {
        "name": "node-problem-detector",
        "image": HEALTH.image,
        "command": ["/usr/local/bin/node-problem-detector"],
        "args": [
            "--logtostderr",
            "--config.custom-plugin-monitor=" + ",".join(f"/config/{file}" for file in files),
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
            *([builders.mount("xids", _XID_FOLDER)] if reads_log else []),
            *driver.mounts,
        ],
    }
    pod = {
        "priorityClassName": "system-node-critical",
        "runtimeClassName": target.platform.runtime_class,
        "hostNetwork": True,
        "hostPID": True,
        "affinity": require_any(target.vendor_terms("nvidia"), AMD64),
        "tolerations": target.tolerations("nvidia", builders.toleration(NVIDIA.resource)),
        "volumes": [
            builders.host_volume("host-root", "/"),
            builders.config_volume("monitor-config", f"{name}-monitor"),
            {"name": "tmp", "emptyDir": {"sizeLimit": "64Mi"}},
            *([builders.host_volume("xids", _XID_FOLDER, "DirectoryOrCreate")] if reads_log else []),
            *driver.volumes,
        ],
    }
    yield WorkloadDefaults(
        name=name,
        props=props,
        container=container,
        pod=pod,
        account=Account.granting(name, RIGHTS),
        config_maps={f"{name}-monitor": files},
        one_per_node=bool(engine_port),
        holds_gpu=True,
        has_shell=True,
        start_steps=_start_steps(
            agent, engine_port, reads_labels=bool(counts), needs_toolkit=has_operator and not layout.mounted
        ),
        scripts=_scripts(agent, rules, counts, reads_log=reads_log),
        metrics_port=_METRICS_PORT,
        conditions=[rule.condition for rule in rules],
    )
    yield DriverUser(target.namespace)
    uncounted = tuple(pool.name for pool in counts.uncounted) if counts else ()
    yield HealthReport(tuple(faults), tuple(sorted(set(agent.xids))), _chosen_nodes(target, props), uncounted)


def _counts(target: Target) -> GpuCounts:
    counts = gpu_counts(target.cluster.node_pools)
    if names := [pool.name for pool in counts.uncounted if pool.gpu_count]:
        target.warn(
            f"no label tells the nodes of {listed(names)} from those of a pool with another or no gpu_count, so any "
            "number of GPUs but none passes there. List a label that no other pool has in that NodePool's labels."
        )
    return counts


def _chosen_nodes(target: Target, props: GpuHealthProps) -> tuple[Term, ...]:
    pools = pool_terms(target.cluster.node_pools, props.pools or (), props.except_pools)
    affinity: Any = props.affinity or {}  # Kubernetes types are stored as dicts.
    pod: Any = {
        "nodeSelector": props.node_selector or {},
        "affinity": narrowed(affinity, pools) if any(pools) else affinity,
    }
    return node_terms(pod)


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


def _start_steps(agent: GcmAgent, engine_port: int, *, reads_labels: bool, needs_toolkit: bool) -> list[str]:
    steps = [_script("forget_results.sh")]
    if needs_toolkit:
        steps.append(_script("wait_for_toolkit.sh"))
    if agent.driver_wait_seconds:
        steps.append(_script("wait_for_driver.sh", seconds=agent.driver_wait_seconds))
    if agent.persistence_mode:
        steps.append(_script("persistence_mode.sh"))
    if engine_port and agent.link_cuda_plugins:
        steps.append(_script("link_cuda_plugins.sh"))
    if engine_port:
        steps.append(_script("host_engine.sh", port=engine_port, seconds=_ENGINE_WAIT_SECONDS))
    if reads_labels:
        steps.append(_script("wait_for_labels.sh"))
    return [_script("common.sh"), *steps]


def _scripts(agent: GcmAgent, rules: list[_Rule], counts: GpuCounts | None, *, reads_log: bool) -> dict[str, str]:
    """Returns the files of /scripts. GCM finds a `dmesg` or a `dcgmi` there before the image's."""
    max_age = agent.interval_seconds + 2 * agent.timeout_seconds
    scripts = {
        _WRAPPER: _wrapper(agent),
        _PASSED_SCRIPT: _script(_PASSED_SCRIPT, seconds=_wait_for_results(agent), max_age=max_age),
    }
    if reads_log:
        scripts["dmesg"] = _script("dmesg.sh", xids="|".join(map(str, sorted(set(agent.xids)))))
        scripts["clear_xids.sh"] = _script("clear_xids.sh")
    if any(rule.args[:1] == ["check-dcgmi"] for rule in rules):
        waiver = "" if agent.persistence_mode else "--parameters software.require_persistence_mode=false"
        scripts["dcgmi"] = _script("dcgmi.sh", diag_args=waiver)
    if counts:
        scripts["expected_gpus.py"] = _script("expected_gpus.py")
        scripts["gpu_counts.json"] = json.dumps(counts.entries, indent=2) + "\n"
    return scripts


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


def _script(name: str, **words: object) -> str:
    return script("cdk8s_gpu.agents.gcm", name, results=_RESULTS, xid_folder=_XID_FOLDER, **words)


def _rules_of(agent: GcmAgent, engine: str) -> tuple[list[_Rule], list[str]]:
    """Returns a rule for each check that is on, and the conditions among them that are safe to act on.

    `engine` is the host engine's address, or empty if there is none.
    """
    ecc = [
        *("check-nvidia-smi", "-c", "ecc_uncorrected_volatile_total", "-c", "ecc_corrected_volatile_total"),
        *("-c", "row_remap_failed"),
        f"--ecc_uncorrected_volatile_threshold={agent.ecc_uncorrected_threshold}",
        f"--ecc_corrected_volatile_threshold={agent.ecc_corrected_threshold}",
    ]
    count = ["check-nvidia-smi", "-c", "gpu_num", f"--gpu_num={agent.gpu_count}" if agent.gpu_count else _OWN_COUNT]
    nvlink = ["check-dcgmi", "nvlink", "-c", "nvlink_status", "--host", engine]
    # Only DCGM 3 reports this test apart, so that GCM can leave it out. For DCGM 4, see scripts/dcgmi.sh.
    excluded = [] if agent.persistence_mode else ["--exclude_category=Persistence Mode"]
    diag = ["check-dcgmi", "diag", f"--diag_level={agent.diag_level}", *excluded, "--host", engine]
    counts_gpus = pick(agent.gpu_count_check, agent.gpu_count is not False)
    of_hardware = [
        (agent.xid_check, "GcmXidErrors", ["check-syslogs", "xid"], "XID errors"),
        (agent.ecc_check, "GcmSmiEcc", ecc, "nvidia-smi ECC"),
        (counts_gpus, "GcmSmiDisconnected", count, "nvidia-smi GPU connectivity"),
    ]
    # These also fail for causes outside the hardware, such as a host engine that is down, so they only report.
    reporting = [
        (agent.zombie_check, "GcmProcZombie", ["check-process", "check-zombie"], "Zombie process"),
        (pick(agent.nvlink_check, bool(engine)), "GcmDcgmiNvlinkStatus", nvlink, "DCGM NVLink status"),
        (pick(agent.diag_check, bool(engine)), "GcmDcgmiDiag", diag, "DCGM diagnostics"),
    ]
    acting = list(_default_rules(of_hardware))
    own = [*acting, *_default_rules(reporting)]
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
    return list(rules.values()), [rule.condition for rule in acting]


def _default_rules(checks: list[tuple[HealthCheck | bool, str, list[str], str]]) -> Iterator[_Rule]:
    for choice, stem, args, subject in checks:
        if choice:
            yield _rule_from(choice, f"{stem}Problem", stem, args, subject)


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


def _monitor(agent: GcmAgent, rule: _Rule, *, is_recorded: bool) -> Json:
    """Returns the monitor of one check. A recorded check saves its results for the condition that sums them up."""
    options = [f"--within={rule.timeout_seconds}"] if rule.timeout_seconds else []
    options += [f"--record={rule.condition}"] if is_recorded else []
    default = {"type": rule.condition, "reason": f"{rule.reason_stem}CheckPassed", "message": rule.message}
    entry = {
        "reason": f"{rule.reason_stem}CheckFailed",
        "path": f"{SCRIPTS}/{_WRAPPER}",
        "args": [*options, *rule.args],
        **({"timeout": f"{rule.timeout_seconds}s"} if rule.timeout_seconds else {}),
    }
    return _config(agent, default, entry, agent.interval_seconds, agent.timeout_seconds)


def _passed_monitor(agent: GcmAgent, faults: list[str]) -> Json:
    """Returns the monitor of the inverted condition. It has no metric, in which a sound node would show a problem."""
    message = f"A check fails, or has no result. See {listed(faults)}"
    default = {"type": PASSED, "reason": "GcmChecksNotPassed", "message": message}
    entry = {"reason": PASSED, "path": f"{SCRIPTS}/{_PASSED_SCRIPT}", "args": faults}
    # The script counts its seconds by sleeping, which takes longer on a busy node.
    config = _config(agent, default, entry, _PASSED_INTERVAL_SECONDS, 2 * _wait_for_results(agent))
    return config | {"metricsReporting": False}


def _wait_for_results(agent: GcmAgent) -> int:
    return agent.timeout_seconds + _PASSED_INTERVAL_SECONDS


def _config(agent: GcmAgent, default: Json, entry: Json, interval_seconds: int, timeout_seconds: int) -> Json:
    """Returns a monitor with one condition, which it leaves as it is on the Node until its rule has a result.

    A monitor's first result publishes all of its conditions, so a second one would read as healthy after a restart.
    """
    return {
        "plugin": "custom",
        "source": "gcm-health-checks",
        "metricsReporting": True,
        "pluginConfig": {
            "invoke_interval": f"{interval_seconds}s",
            "timeout": f"{timeout_seconds}s",
            "max_output_length": agent.max_output_length,
            "enable_message_change_based_condition_update": False,
            "skip_initial_status": True,
        },
        "conditions": [default],
        "rules": [{"type": "permanent", "condition": default["type"], **entry}],
    }
