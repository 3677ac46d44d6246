"""What each chart's values become, as rendered objects."""

import json

import pytest
import yaml

from cdk8s_gpu import ConfigError, helm, platforms
from tests.support.helm import constructs_of, guide
from tests.support.pod_shell import monitors
from tests.support.rendering import named, render
from tests.support.tools import upstream

NFD, NVIDIA, AMD = "node-feature-discovery", "nvidia-device-plugin", "amd-gpu-operator"
HYPERPOD = "health-monitoring-agent"
MASTER, WORKER = "node-feature-discovery-master", "node-feature-discovery-worker"
GFD, MPS = f"{NVIDIA}-gpu-feature-discovery", f"{NVIDIA}-mps-control-daemon"
AMD_DEPLOYMENTS = [f"{AMD}-{each}" for each in ("controller-manager", "kmm-controller", "kmm-webhook-server")]


def rendered(values, **facts):
    return render(*constructs_of(values), **facts)


def checks_of(objects):
    """The arguments of each of GCM's checks, by its condition."""
    rules = {condition: monitor["rules"][0] for condition, monitor in monitors(objects).items()}
    del rules["GcmChecksPassed"]
    return {name: [word for word in rule["args"] if not word.startswith("--record=")] for name, rule in rules.items()}


def test_the_gke_reporters_values_and_script_arrive_unchanged():
    path = upstream("cases/gcm-values.yaml")
    given = yaml.safe_load(path.read_text())["healthChecks"]
    objects = rendered(helm.read_values("gcm", path), platform=platforms.GKE)
    metadata = objects.workload()["metadata"]
    assert (metadata["name"], metadata["namespace"]) == ("gcm-health-checks", "kube-system")
    scripts = objects.one("ConfigMap", "gcm-health-checks-script")["data"]
    assert [name for name, text in scripts.items() if "nv-hostengine" in text] == ["init-1.sh"]
    assert scripts["init-1.sh"] == given["initScript"]
    container = objects.container()
    assert container["command"] == ["/bin/sh", "/scripts/start.sh", "/usr/local/bin/node-problem-detector"]
    assert container["args"][-2:] == ["--prometheus-port=20357", "--port=0"]
    assert all(objects.env()[each["name"]] == each["value"] for each in given["extraEnv"])
    assert named(objects.pod()["volumes"], "nvidia-libs") == given["extraVolumes"][0]
    assert named(container["volumeMounts"], "nvidia-libs") == given["extraVolumeMounts"][0]


def test_the_nfd_reporters_http_probes_replace_the_grpc_ones():
    path = upstream("cases/nfd-values.yaml")
    values = helm.read_values(NFD, path, version="v0.15.4")
    master = rendered(values, kubernetes="1.23").container(MASTER)
    assert {name: master[name] for name in master if "Probe" in name} == yaml.safe_load(path.read_text())["master"]
    assert master["image"].endswith(":v0.15.4")
    assert values.not_carried == {}


@pytest.mark.parametrize("version", [None, "v1.0.0"])
def test_the_amd_reporters_values_need_no_control_plane_node(version):
    objects = rendered(helm.read_values(AMD, upstream("cases/amd-values.yaml"), version=version))
    assert [objects.pod(name).keys() & {"affinity", "nodeSelector"} for name in AMD_DEPLOYMENTS] == [set()] * 3


def test_the_hyperpod_reporters_values_give_their_class():
    objects = rendered(helm.read_values(HYPERPOD, upstream("cases/hyperpod-values.yaml")))
    for name in (HYPERPOD, f"{HYPERPOD}-non-nvidia"):
        assert objects.pod(name)["priorityClassName"] == "gpu-monitoring"
        assert ".dkr.ecr.us-west-2." in objects.container(name)["image"]


def test_gcm_starts_no_host_engine_and_keeps_the_charts_checks_and_nodes(read):
    values = read("gcm")
    objects = rendered(values)
    assert "nv-hostengine" not in objects.text
    rules = [" ".join(arguments) for arguments in checks_of(objects).values()]
    assert len(rules) == 6
    assert [each for each in rules if "dcgmi" in each] == [each for each in rules if each.endswith("--host ${NODE_IP}")]
    assert "check-nvidia-smi -c gpu_num --gpu_num=8" in rules
    assert "--sink=stdout" in objects.text
    assert "affinity" not in objects.pod()
    assert list(values.not_carried) == ["monitoring.enabled"]


def test_gcm_settings(read):
    script = 'echo "$(date) $$ {{ x }}" \\\n  done\n'
    checks = [{"condition": "Remap", "message": "fine", "args": ["check-nvidia-smi", "-c row_remap", 3]}]
    given = {
        "gpuCount": 4,
        "invokeInterval": 60,
        "initScript": script,
        "extraChecks": checks,
        "image": {"tag": "dcgm3"},
    }
    values = read("gcm", {"healthChecks": given, "monitoring": {"enabled": False}, "imagePullSecrets": [{"name": "a"}]})
    objects = rendered(values)
    assert objects.one("ConfigMap", "gcm-health-checks-script")["data"]["init-1.sh"] == script
    assert monitors(objects)["Remap"]["pluginConfig"]["invoke_interval"] == "60s"
    assert checks_of(objects)["Remap"] == ["check-nvidia-smi", "-c row_remap", "3"]
    assert objects.container()["image"] == "ghcr.io/facebookresearch/gcm-npd:dcgm3"
    assert objects.pod()["imagePullSecrets"] == [{"name": "a"}]
    assert list(values.not_carried) == ["healthChecks.extraChecks.0.args"]  # The chart would split the second.
    assert read("gcm", "healthChecks: {enabled: false}").health == ()


def test_hyperpod_takes_its_image_in_the_charts_order(read):
    def image(text):
        return rendered(read(HYPERPOD, text)).container(HYPERPOD)["image"]

    assert ".eu-west-1." in image("{global: {region: eu-west-1}, region: ''}")
    assert ".us-east-2." in image("{global: {region: eu-west-1}, region: us-east-2}")
    assert image("{region: us-east-2, imageTag: '9'}").endswith("agent:9")
    assert image("{region: us-east-2, hmaimage: example.com/agent:1}") == "example.com/agent:1"
    with pytest.raises(ConfigError, match="needs a region"):
        image("")


def test_hyperpod_keeps_the_charts_namespace_and_gains_a_priority(read):
    objects = rendered(read(HYPERPOD, "region: us-east-1"), namespace="other")
    assert objects.workload(HYPERPOD)["metadata"]["namespace"] == "aws-hyperpod"
    assert objects.pod(HYPERPOD)["priorityClassName"] == "system-node-critical"
    assert "priorityClassName" not in rendered(read(HYPERPOD, "{region: us-east-1, priorityClassName: ''}")).text


@pytest.mark.parametrize("version", ["v0.15.4", "v0.17.4", "v0.19.0"])
def test_a_probe_handler_replaces_the_default_and_the_timings_are_merged(read, version):
    handler = {"httpGet": {"path": "/metrics", "port": 8080 if version == "v0.19.0" else 8081}}
    values = read(NFD, {"master": {"readinessProbe": {**handler, "timeoutSeconds": 4}}}, version=version)
    probe = rendered(values).container(MASTER)["readinessProbe"]
    assert probe.items() >= {**handler, "timeoutSeconds": 4, "failureThreshold": 10}.items()
    assert "grpc" not in probe


def test_computed_values_with_both_handlers_keep_the_users(read):
    probe = {"grpc": {"port": 8082}, "httpGet": {"path": "/metrics", "port": 8081}}
    values = read(NFD, "COMPUTED VALUES:\n" + yaml.safe_dump({"master": {"livenessProbe": probe}}), version="v0.17.4")
    assert values.feature_discovery.master.liveness_probe == {"httpGet": probe["httpGet"]}


def test_timings_alone_keep_the_handler_that_suits_the_cluster(read):
    values = read(NFD, "master: {livenessProbe: {periodSeconds: 3, initialDelaySeconds: null}}", version="v0.15.4")
    probe = rendered(values, kubernetes="1.23").container(MASTER)["livenessProbe"]
    assert probe == {"httpGet": {"path": "/metrics", "port": 8081}, "periodSeconds": 3}


def test_nfd_settings(read):
    given = """
    fullnameOverride: nfd
    image: {repository: mirror.example/nfd, tag: v0.18.3}
    priorityClassName: shared
    featureGates: {DisableAutoPrefix: true}
    prometheus: {enable: true, labels: {release: main}}
    gc: {enable: false}
    master: {extraLabelNs: [a.io, b.io], enableTaints: true, extraArgs: [-v=2], replicaCount: 2}
    worker:
      port: 9090
      hostNetwork: true
      priorityClassName: own
      mountUsrSrc: true
      updateStrategy: {type: OnDelete}
      config: {sources: {pci: {deviceClassWhitelist: ["0300"]}}}
    """
    values = read(NFD, given)
    objects = rendered(values)
    assert (values.feature_discovery.version, values.not_carried) == ("v0.18.3", {})
    assert objects.names("Deployment", "DaemonSet") == ["nfd-master", "nfd-worker"]
    assert objects.container("nfd-master")["image"] == "mirror.example/nfd:v0.18.3"
    assert objects.container("nfd-master")["args"] == [
        *("-enable-leader-election", "-port=8080", "-extra-label-ns=a.io,b.io", "-enable-taints=true"),
        *("-feature-gates=DisableAutoPrefix=true", "-v=2"),
    ]
    assert [objects.pod(each)["priorityClassName"] for each in ("nfd-master", "nfd-worker")] == ["shared", "own"]
    assert objects.container("nfd-worker")["args"] == ["-port=9090", "-feature-gates=DisableAutoPrefix=true"]
    assert named(objects.pod("nfd-worker")["volumes"], "host-usr-src")["hostPath"] == {"path": "/usr/src"}
    assert objects.workload("nfd-worker")["spec"]["updateStrategy"] == {"type": "OnDelete"}
    config = yaml.safe_load(objects.one("ConfigMap", "nfd-worker-conf")["data"]["nfd-worker.conf"])
    assert config == {"sources": {"pci": {"deviceClassWhitelist": ["0300"]}}}
    assert objects.one("PodMonitor", "nfd-worker")["metadata"]["labels"] == {"release": "main"}


def test_an_image_newer_than_any_known_release_is_kept(read):
    worker = read(NFD, "image: {tag: v0.25.0}").feature_discovery.worker
    assert worker.image == "registry.k8s.io/nfd/node-feature-discovery:v0.25.0"


@pytest.mark.parametrize(
    ("text", "labeller", "nfd"),
    [
        ("", False, False),
        ("gfd: {enabled: true}", True, True),
        ("{gfd: {enabled: true}, nfd: {enabled: false}}", True, False),
        ("nfd: {enabled: true}", False, True),
    ],
)
def test_nvidias_switches(read, text, labeller, nfd):
    names = rendered(read(NVIDIA, text)).names("DaemonSet")
    assert (NVIDIA in names, GFD in names, WORKER in names, MPS in names) == (True, labeller, nfd, False)


def test_nvidias_nfd_keeps_writing_the_labels_that_the_chart_asked_for(read):
    values = read(NVIDIA, "gfd: {enabled: true}", version="0.18.2")
    props = values.feature_discovery
    assert props.worker_config["sources"]["pci"]["deviceLabelFields"] == ["vendor"]
    assert (props.version, props.master_config) == ("v0.17.3", {"extraLabelNs": ["nvidia.com"]})
    assert rendered(values).container(GFD)["image"] == "nvcr.io/nvidia/k8s-device-plugin:v0.18.2"


def test_nvidia_settings_reach_the_plugin_and_its_companion(read):
    given = """
    gfd: {enabled: true}
    migStrategy: mixed
    failOnInitError: false
    deviceListStrategy: envvar,volume-mounts
    nvidiaDriverRoot: /run/nvidia/driver
    runtimeClassName: nvidia
    sleepInterval: 30s
    resources: {limits: {memory: 1Gi}}
    imagePullSecrets: [{name: mirror}]
    """
    objects = rendered(read(NVIDIA, given))
    env = objects.env(NVIDIA)
    assert (env["FAIL_ON_INIT_ERROR"], env["DEVICE_LIST_STRATEGY"]) == ("false", "envvar,volume-mounts")
    assert (env["NVIDIA_DRIVER_ROOT"], env["NVIDIA_VISIBLE_DEVICES"]) == ("/run/nvidia/driver", "all")
    assert objects.env(GFD)["GFD_SLEEP_INTERVAL"] == "30s"
    for name in (NVIDIA, GFD):
        assert objects.env(name)["MIG_STRATEGY"] == "mixed"
        assert objects.container(name)["resources"] == {"limits": {"memory": "1Gi"}}
        assert (
            objects.pod(name).items()
            >= {"runtimeClassName": "nvidia", "imagePullSecrets": [{"name": "mirror"}]}.items()
        )


def sharing(kind, **others):
    resources = [{"name": "nvidia.com/gpu", "replicas": 4}]
    return {"version": "v1", **others, "sharing": {kind: {"renameByDefault": True, "resources": resources}}}


def delivered(objects):
    files = objects.one("ConfigMap", f"{NVIDIA}-configs")["data"]
    return {name: without_none(yaml.safe_load(text)) for name, text in files.items()}


def without_none(value):
    if not isinstance(value, dict):
        return value
    return {key: without_none(each) for key, each in value.items() if each is not None}


def default_config(objects):
    env = named(objects.pod(NVIDIA)["containers"], f"{NVIDIA}-sidecar")["env"]
    return named(env, "DEFAULT_CONFIG")["value"], named(env, "FALLBACK_STRATEGIES")["value"]


def test_named_configs_arrive_with_the_same_meaning(read):
    configs = {"plain": {"version": "v1"}, "sliced": sharing("timeSlicing", flags={"migStrategy": "single"})}
    configs["a.mps"] = sharing("mps", imex={"channelIDs": [0]})
    texts = {name: yaml.safe_dump(each) for name, each in configs.items()}
    values = read(NVIDIA, {"config": {"map": texts, "default": "plain"}, "mps": {"enableHostPID": False}})
    objects = rendered(values, waive={"unwritten-label": "GFD runs elsewhere"})
    assert delivered(objects) == configs
    assert default_config(objects)[0] == "plain"
    assert objects.names("DaemonSet") == [NVIDIA, MPS]
    assert (objects.pod(MPS)["hostPID"], objects.pod(MPS)["shareProcessNamespace"]) == (False, True)
    assert values.not_carried == {}


def test_a_top_level_setting_overrides_each_config_as_its_env_variable_does(read):
    config = yaml.safe_dump({"flags": {"migStrategy": "none", "gfd": {"oneshot": True}}})
    values = read(NVIDIA, {"migStrategy": "mixed", "config": {"map": {"only": config}}})
    objects = rendered(values)
    assert delivered(objects) == {"only": {"version": "v1", "flags": {"migStrategy": "mixed"}}}
    assert default_config(objects)[0] == "only"
    assert list(values.not_carried) == ["config.map.only.flags.gfd.oneshot", "config.map.only.flags.migStrategy"]


def test_the_empty_fallback_leaves_unlabelled_nodes_without_a_config(read):
    config = {"map": {"a": yaml.safe_dump(sharing("timeSlicing"))}, "fallbackStrategies": ["named", "empty"]}
    assert default_config(rendered(read(NVIDIA, {"config": config}))) == ("", "empty")


def test_a_config_map_of_the_users_keeps_the_mps_daemon(read):
    objects = rendered(read(NVIDIA, "config: {name: mine, default: a}"))
    assert named(objects.pod(MPS)["volumes"], "available-configs")["configMap"] == {"name": "mine"}
    assert default_config(objects)[0] == "a"


def test_amds_selector_terms_are_alternatives_and_none_means_no_affinity(read):
    terms = [{"key": "pool", "operator": "In", "values": ["system"]}, {"key": "infra", "operator": "Exists"}]
    given = {"controllerManager": {"nodeAffinity": {"nodeSelectorTerms": terms}}}
    given["kmm"] = {"controller": {"nodeAffinity": {"nodeSelectorTerms": []}}}
    objects = rendered(read(AMD, given, version="v1.0.0"))
    required = objects.pod(AMD_DEPLOYMENTS[0])["affinity"]["nodeAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]
    assert required == {"nodeSelectorTerms": [{"matchExpressions": [each]} for each in terms]}
    assert "affinity" not in objects.pod(AMD_DEPLOYMENTS[1])
    assert "required" not in json.dumps(objects.pod(AMD_DEPLOYMENTS[2]))
    assert all(objects.container(name)["image"].endswith(":v1.0.0") for name in AMD_DEPLOYMENTS)
    assert objects.env(AMD_DEPLOYMENTS[1])["RELATED_IMAGE_WORKER"].endswith(":v1.0.0")
    assert objects.all("DeviceConfig") == []  # That version of the chart has none.


@pytest.mark.parametrize("version", [None, "1.5.1", "v1.2.0"])
def test_amds_old_affinity_has_no_effect_in_a_chart_that_ignores_it(read, version):
    terms = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
    values = read(AMD, {"controllerManager": {"nodeAffinity": {"nodeSelectorTerms": terms}}}, version=version)
    assert values.amd_operator == read(AMD, version=version).amd_operator
    assert "of the chart does not read it" in values.not_carried["controllerManager.nodeAffinity.nodeSelectorTerms"]


@pytest.mark.parametrize(
    ("chart", "older", "newer", "path", "text"),
    [
        (AMD, "1.1.0", "1.2.0", "kmm.controller.manager.tolerations", "[{key: a, operator: Exists}]"),
        (AMD, "1.4.1", "1.5.0", "global.imagePullSecrets", "[{name: mirror}]"),
        (NFD, "0.16.4", "0.16.5", "worker.hostNetwork", "true"),
        (NFD, "0.18.3", "0.19.0", "master.labels.team", "ml"),
        (NVIDIA, "0.19.3", "0.20.0", "devicePlugin.enableHostNetwork", "true"),
        (NVIDIA, "0.17.4", "0.18.0", "nfd.master.extraArgs", "[-v=3]"),
    ],
)
def test_a_key_has_no_effect_before_the_version_that_reads_it(read, chart, older, newer, path, text):
    base = {"gfd": {"enabled": True}} if chart == NVIDIA else {}
    given = "".join(f"{{{key}: " for key in path.split(".")) + text + "}" * len(path.split("."))
    old, new = (read(chart, base, given, version=version) for version in (older, newer))
    assert constructs_of(old) == constructs_of(read(chart, base, version=older))
    assert any(key.startswith(path) for key in old.not_carried)
    assert constructs_of(new) != constructs_of(read(chart, base, version=newer))


@pytest.mark.parametrize("empty", ["[]", "''", "false", "0", "null"])
def test_what_a_template_takes_as_empty_is_empty(read, empty):
    keys = ("affinity", "tolerations", "priorityClassName", "runtimeClassName", "resources")
    text = "nodeSelector: {example.com/accelerator: 'yes'}\n" + "".join(f"{key}: {empty}\n" for key in keys)
    objects = rendered(read(NVIDIA, text))
    assert [key for key in keys if key in objects.pod() or key in objects.container()] == []
    assert objects.pod()["nodeSelector"] == {"example.com/accelerator": "yes"}
    assert read(NFD, f"master: {{affinity: {empty}}}").feature_discovery.master.affinity is False
    assert read(AMD, f"controllerManager: {{affinity: {empty}}}").amd_operator.controller.affinity is False


@pytest.mark.parametrize(
    "resources",
    [{"requests": {"cpu": "30m", "memory": "77Mi"}, "limits": {"memory": "333Mi"}}, {"limits": {"cpu": "1"}}],
)
def test_the_mps_daemons_init_container_gets_the_charts_resources(read, resources):
    config = {"map": {"default": yaml.safe_dump(sharing("mps"))}}
    pod = rendered(read(NVIDIA, {"resources": resources, "gfd": {"enabled": True}, "config": config})).pod(MPS)
    assert named(pod["initContainers"], "mps-control-daemon-mounts")["resources"] == resources


def test_a_driver_root_in_the_config_files_is_carried_if_they_agree(read):
    rooted = "version: v1\nflags:\n  nvidiaDriverRoot: /opt/gpu\n"
    values = read(NVIDIA, {"config": {"map": {"default": rooted}}})
    assert (rendered(values).env(NVIDIA)["NVIDIA_DRIVER_ROOT"], values.not_carried) == ("/opt/gpu", {})
    values = read(NVIDIA, {"config": {"map": {"default": rooted, "other": "version: v1"}}})
    assert "NVIDIA_DRIVER_ROOT" not in rendered(values).env(NVIDIA)
    assert list(values.not_carried) == ["config.map.default.flags.nvidiaDriverRoot"]


def test_amd_settings(read):
    given = """
    global: {imagePullSecrets: [{name: mirror}], proxy: {env: {HTTPS_PROXY: "http://proxy.example:3128"}}}
    remediation: {enabled: false}
    controllerManager: {manager: {tolerations: [{key: infra, operator: Exists}]}}
    managerConfig: {controllerManagerConfigYaml: "healthProbeBindAddress: :8081"}
    deviceConfig:
      spec:
        selector: {pool: mi300}
        driver: {enable: true, image: registry.example/driver, upgradePolicy: {enable: true}}
        metricsExporter: {port: 5001}
    """
    values = read(AMD, given)
    objects = rendered(values)
    assert values.not_carried == {}
    assert all(objects.pod(name)["imagePullSecrets"] == [{"name": "mirror"}] for name in AMD_DEPLOYMENTS)
    assert ["HTTPS_PROXY" in objects.env(name) for name in AMD_DEPLOYMENTS] == [False, True, True]
    assert [each["key"] for each in objects.pod(AMD_DEPLOYMENTS[0])["tolerations"]] == ["amd-gpu-unhealthy", "infra"]
    (config,) = objects.one("ConfigMap", f"{AMD_DEPLOYMENTS[0]}-config")["data"].values()
    assert yaml.safe_load(config) == {"healthProbeBindAddress": ":8081"}
    spec = objects.one("DeviceConfig")["spec"]
    assert spec["selector"] == {"feature.node.kubernetes.io/amd-gpu": "true", "pool": "mi300"}
    assert spec["driver"].items() >= {"enable": True, "version": "30.20.1", "image": "registry.example/driver"}.items()
    assert spec["driver"]["upgradePolicy"].items() >= {"enable": True, "maxParallelUpgrades": 3}.items()
    assert spec["metricsExporter"]["port"] == 5001
    assert spec["commonConfig"]["imageRegistrySecrets"] == [{"name": "mirror"}]


def test_amds_switches(read):
    values = read(AMD, "{kmm: {enabled: false}, node-feature-discovery: {enabled: false}, deviceConfig: null}")
    objects = rendered(values)
    assert objects.names("Deployment", "DaemonSet", "DeviceConfig") == AMD_DEPLOYMENTS[:1]
    assert objects.env(AMD_DEPLOYMENTS[0])["KMM_WATCH_ENABLED"] == "true"  # For a KMM that is installed apart.
    assert list(values.not_carried) == ["installdefaultNFDRule", "remediation.enabled"]


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    (tmp_path / "values.yaml").write_text("gfd: {enabled: true}")
    (tmp_path / "prod.yaml").write_text("migStrategy: single")
    monkeypatch.chdir(tmp_path)
    exec(guide("Read values in Python", "python")[0], {})
    assert len(list(tmp_path.glob("dist/prod/1-agents/daemonset_*"))) == 3
