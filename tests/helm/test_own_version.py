"""A release is read at its own version, and a takeover changes as little as it can."""

import json
import re

import pytest
import yaml

from tests.support.checking import config_map, daemon_set, resource, run
from tests.support.helm import nfd_release, synthesized
from tests.support.rendering import Objects
from tests.support.tools import upstream

EXPORTER, OPERATOR, NFD, PLUGIN = "dcgm-exporter", "gpu-operator", "node-feature-discovery", "nvidia-device-plugin"
SLICED = "version: v1\nsharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}\n"


def flux(chart, version, values):
    spec = {"chart": {"spec": {"chart": chart, "version": version}}, "values": values}
    return resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "own", "gpu", spec=spec)


@pytest.fixture
def objects(tmp_path):
    """Synthesizes the module that was written."""
    return lambda: Objects(synthesized(*tmp_path.glob("out/*.py")).synth_yaml())


@pytest.fixture
def module(tmp_path):
    return lambda: next(tmp_path.glob("out/*.py")).read_text()


def workloads(objects):
    return sorted(obj["metadata"]["name"] for obj in objects if obj and obj["kind"] in ("DaemonSet", "Deployment"))


@pytest.mark.parametrize(
    "output",
    [
        *(f"nvidia-gpu-operator-{version}" for version in ("25.3.4", "25.10.1", "26.3.3", "26.7.0")),
        *(f"dcgm-exporter-{version}" for version in ("3.1.7", "3.6.1", "4.0.4", "4.6.0", "4.7.1", "4.8.2")),
        *("amd-gpu-operator-1.5.1", "nvidia-device-plugin-0.20.0"),
    ],
)
def test_upstreams_release_is_taken_over_with_no_recreate_eviction_or_change_of_image(migrate, tmp_path, output):
    manifest, dist = upstream(f"helm-output/{output}.yaml"), tmp_path / "dist"
    values = {"gfd": {"enabled": True}} if PLUGIN in output else {}
    assert "will not synthesize" not in migrate(values, "--manifest", manifest).stdout
    app = synthesized(*tmp_path.glob("out/*.py"), outdir=str(dist))
    app.synth()
    done = run("diff", manifest, dist / "prod", "--format", "json")
    assert done.exit_code == 0, done.output
    assert "recreate" not in [change["effect"] for change in json.loads(done.stdout)["changes"]]
    assert "evict" not in run("diff", manifest, dist / "prod").stdout.replace("pods/eviction", "")
    assert not re.search(r"spec\.\w+\.(image|repository|version):", run("diff", manifest, dist / "prod").stdout)
    assert run("images", dist / "prod").stdout == run("images", manifest).stdout != ""
    assert workloads(Objects(app.synth_yaml())) == workloads(yaml.safe_load_all(manifest.read_text()))


@pytest.mark.parametrize("version", ["25.3.4", "25.10.1", "26.3.3", "26.7.0"])
def test_the_operators_values_alone_give_that_charts_images(migrate, write, objects, version):
    migrate({}, "--chart", f"{OPERATOR}-v{version}")
    theirs = run("images", upstream(f"helm-output/nvidia-gpu-operator-{version}.yaml")).stdout
    assert run("images", write(objects().text)).stdout == theirs


@pytest.mark.parametrize(("version", "driver"), [("v25.3.1", "570.148.08"), ("v26.3.3", "580.126.20")])
def test_the_operators_version_and_driver_are_written_out(migrate, module, version, driver):
    migrate(flux(OPERATOR, version, {}))
    assert f' version="{version}"' in module()
    assert f'driver_version="{driver}"' in module()


def test_they_are_written_out_for_an_assumed_version_too(migrate, module):
    assert "That version is assumed" in migrate({}, "--chart", OPERATOR).stdout
    assert ' version="v2' in module()
    assert "driver_version=" in module()


def test_an_early_operator_keeps_its_charts_defaults(migrate, objects):
    values = {"cdi": {"default": True}, "driver": {"hostNetwork": True}, "gfd": {"env": []}}
    assert "driver.hostNetwork: version 25.3.2 of" in migrate(flux(OPERATOR, "v25.3.2", values)).stderr
    spec = objects().one("ClusterPolicy")["spec"]
    assert spec["cdi"] == {"enabled": False, "default": True}
    assert {"name": "DCGM_EXPORTER_KUBERNETES", "value": "true"} in spec["dcgmExporter"]["env"]
    assert (spec["dcgmExporter"]["serviceMonitor"]["enabled"], spec["gfd"].get("env", [])) == (False, [])
    assert objects().container(f"{NFD}-worker")["image"].endswith(":v0.17.3")


def test_the_live_policy_wins_over_values_that_lack_something(migrate, objects):
    documents = list(
        filter(None, yaml.safe_load_all(upstream("helm-output/nvidia-gpu-operator-26.3.3.yaml").read_text()))
    )
    (live,) = (obj["spec"] for obj in documents if obj["kind"] == "ClusterPolicy")
    live["driver"] |= {"version": "580.65.06-grid", "env": [{"name": "A", "value": "b"}], "repository": "r.example/a"}
    live["driver"]["kernelModuleConfig"] = {"name": "parameters"}
    live["daemonsets"]["tolerations"].append({"key": "team", "operator": "Exists"})
    live["migManager"]["enabled"] = False
    migrate({}, manifest=documents)
    ours = objects().one("ClusterPolicy")["spec"]
    for key in ("version", "env", "repository", "kernelModuleConfig"):
        assert ours["driver"][key] == live["driver"][key]
    assert (ours["daemonsets"], ours["migManager"]["enabled"]) == (live["daemonsets"], False)


def test_of_the_live_policys_config_maps_only_one_that_ours_replaces_is_deleted(migrate, objects, tmp_path):
    documents = list(
        filter(None, yaml.safe_load_all(upstream("helm-output/nvidia-gpu-operator-26.3.3.yaml").read_text()))
    )
    (live,) = (obj["spec"] for obj in documents if obj["kind"] == "ClusterPolicy")
    live["devicePlugin"]["config"] = {"name": "slicing", "default": "any"}
    live["driver"]["kernelModuleConfig"] = {"name": "parameters"}
    live["sandboxWorkloads"]["enabled"] = True
    for name, data in (("slicing", {"any": SLICED}), ("parameters", {"nvidia.conf": "A=1"})):
        documents.append(resource("v1", "ConfigMap", name, OPERATOR, data=data))
    config = {"create": True, "name": "slicing", "default": "any", "data": {"any": SLICED}}
    done = migrate({"devicePlugin": {"config": config}, "sandboxWorkloads": {"enabled": True}}, manifest=documents)
    assert "sandboxWorkloads" not in done.stderr
    found = objects()
    assert found.one("ClusterPolicy")["spec"]["sandboxWorkloads"]["enabled"]
    assert {"slicing", "parameters"} & set(found.names("ConfigMap")) == {"parameters"}
    assert re.findall(r"remove configmap/(\S+)", next(tmp_path.glob("out/*.sh")).read_text()) == ["slicing"]


def test_an_old_exporter_gains_no_limit_and_keeps_its_security_context(migrate, objects):
    migrate(flux(EXPORTER, "4.2.0", {"securityContext": {"privileged": True}}))
    container = objects().container()
    assert container["image"].endswith(":4.2.3-4.2.0-ubuntu22.04")
    assert "resources" not in container
    own = {"runAsNonRoot": False, "runAsUser": 0, "capabilities": {"add": ["SYS_ADMIN"]}, "privileged": True}
    assert container["securityContext"] == own


@pytest.mark.parametrize(
    ("version", "limits"),
    [("4.6.0", {"cpu": "1"}), ("4.7.1", {"cpu": "1", "memory": "256Mi"}), ("4.8.1", {"cpu": "1", "memory": "512Mi"})],
)
def test_the_exporters_resources_are_merged_over_those_of_its_own_chart(read, version, limits):
    props = read(EXPORTER, {"resources": {"limits": {"cpu": 1}}}, version=version).metrics_exporter
    assert props.resources["limits"] == limits


def test_an_old_exporter_gets_no_counter_that_it_would_exit_on(read):
    values = read(EXPORTER, {"customMetrics": "DCGM_FI_DEV_GPU_TEMP, gauge, Heat."}, version="3.1.7")
    counters = values.metrics_exporter.exporter.counters
    assert ("DCGM_FI_DEV_GPU_UTIL" in counters, "DCGM_EXP_" in counters) == (True, False)
    assert "does not read it" in values.not_carried["customMetrics"]


@pytest.mark.parametrize("values", [{}, {"tlsServerConfig": {"enabled": True}, "basicAuth": {"users": {"a": "b"}}}])
def test_a_takeover_keeps_the_exporters_tls_and_password(migrate, module, objects, tmp_path, values):
    password = f"$2a$10${'a.' * 26}a"
    volumes = [
        {"name": "tls", "secret": {"secretName": "tls"}},
        {"name": "web-config-yaml", "configMap": {"name": "web"}},
    ]
    kept = {
        "env": [{"name": "DCGM_EXPORTER_WEB_CONFIG_FILE", "value": "/web-config-yaml/web.yaml"}],
        "volumeMounts": [{"name": volume["name"], "mountPath": f"/{volume['name']}"} for volume in volumes],
        "livenessProbe": {"tcpSocket": {"port": 9400}},
    }
    live = daemon_set("exporter", volumes=volumes)
    live["spec"]["template"]["spec"]["containers"][0] |= kept | {
        "image": "nvcr.io/nvidia/k8s/dcgm-exporter:4.5.3-4.8.2"
    }
    web = config_map("web", {"web.yaml": f"basic_auth_users:\n  a: {password}\n"})
    migrate(values, "--chart", f"{EXPORTER}-4.8.2", manifest=[live, web])
    found = objects()
    container = found.container()
    assert all(entry in container[key] for key in ("env", "volumeMounts") for entry in kept[key])
    assert all(volume in found.pod()["volumes"] for volume in volumes)
    assert (container["livenessProbe"], "startupProbe" in container) == (kept["livenessProbe"], False)
    assert not found.all("PodMonitor")
    assert password not in module()
    assert "configmap/web" not in next(tmp_path.glob("out/*.sh")).read_text()


def test_variables_in_a_map_are_said_never_to_have_reached_the_pod(migrate, module):
    assert "never reached the pod" in migrate(flux(EXPORTER, "4.8.2", {"extraEnv": {"OWN": "all"}})).stderr
    assert "OWN" not in module()


def test_relabelings_are_carried_with_the_labels_that_a_pod_monitor_has(migrate, objects):
    node = {"sourceLabels": ["__meta_kubernetes_endpoint_node_name"], "targetLabel": "host"}
    pod = {"sourceLabels": ["exported_pod"], "targetLabel": "pod"}
    migrate(flux(EXPORTER, "4.8.2", {"serviceMonitor": {"relabelings": [node], "metricRelabelings": [pod]}}))
    (endpoint,) = objects().one("PodMonitor")["spec"]["podMetricsEndpoints"]
    rules = [*endpoint["relabelings"], *endpoint["metricRelabelings"]]
    sources = {rule.get("targetLabel"): rule.get("sourceLabels") for rule in rules}
    assert (sources["host"], sources["pod"]) == (["__meta_kubernetes_pod_node_name"], ["pod"])


def test_nfds_monitors_honour_its_own_labels(migrate, objects):
    migrate(flux(NFD, "0.19.0", {"prometheus": {"enable": True}}))
    endpoints = [monitor["spec"]["podMetricsEndpoints"][0] for monitor in objects().all("PodMonitor")]
    assert [endpoint.get("honorLabels") for endpoint in endpoints] == [True] * 3


def test_a_chart_that_ran_no_gc_gets_none(read):
    assert read(PLUGIN, {"gfd": {"enabled": True}}, version="0.17.2").feature_discovery.gc is False
    assert read(PLUGIN, {"gfd": {"enabled": True}}, version="0.18.0").feature_discovery.gc


def test_a_bundled_worker_stays_on_the_control_plane_nodes_that_its_chart_reached(migrate, objects):
    migrate({}, "--chart", OPERATOR)
    keys = [toleration["key"] for toleration in objects().pod(f"{NFD}-worker")["tolerations"]]
    assert "node-role.kubernetes.io/control-plane" in keys


def test_the_module_has_the_manifests_workloads_and_images(migrate, objects):
    master, worker, _, account = nfd_release()
    worker["spec"]["template"]["spec"]["containers"][0]["image"] = "mirror.example/nfd:v0.19.0"
    migrate({}, manifest=[master, worker, account])
    assert workloads(objects()) == ["nfd-master", "nfd-worker"]
    assert objects().container("nfd-worker")["image"] == "mirror.example/nfd:v0.19.0"


@pytest.mark.parametrize(("live", "moved"), [("0.15.3", "0.15.6"), ("0.16.1", "0.16.2"), ("0.16.2", "0.16.2")])
def test_only_an_nfd_whose_restart_strips_labels_is_upgraded(migrate, objects, tmp_path, live, moved):
    migrate({}, manifest=nfd_release(version=live))
    assert {objects().container(name)["image"].rpartition(":v")[2] for name in workloads(objects())} == {moved}
    assert ("  pause deployment/nfd-master\n" in (tmp_path / "out/nfd_takeover.sh").read_text()) == (live != moved)


def test_a_config_map_beside_the_release_is_carried(migrate, objects):
    values = {"devicePlugin": {"config": {"name": "slicing", "default": "any"}}}
    own, other = config_map("slicing", {"any": SLICED}), config_map("other", {})
    del own["metadata"]["namespace"]
    migrate(yaml.safe_dump_all([flux(OPERATOR, "v26.7.0", values), own, other]))
    found = objects()
    assert found.one("ConfigMap", "slicing")["data"] == own["data"]
    assert found.one("ConfigMap", "slicing")["metadata"]["namespace"] == "gpu"
    assert "other" not in found.names("ConfigMap")


def test_a_config_map_that_is_elsewhere_does_not_stop_synthesis(migrate, objects):
    done = migrate(flux(OPERATOR, "v26.7.0", {"devicePlugin": {"config": {"name": "slicing", "default": "any"}}}))
    assert "names the ConfigMap slicing" in done.stdout.partition("Waived in the module")[2]
    assert objects().one("ClusterPolicy")["spec"]["devicePlugin"]["config"]["name"] == "slicing"


def test_the_config_maps_that_the_operators_chart_makes_are_carried(migrate, objects):
    text = "DCGM_FI_DEV_GPU_TEMP, gauge, Heat.\n"
    migrate({"dcgmExporter": {"config": {"create": True, "name": "list", "data": text}}}, "--chart", OPERATOR)
    made = objects().one("ConfigMap", "list")
    assert made["data"] == {"dcgm-metrics.csv": text}
    assert made["metadata"]["namespace"] == objects().workload(OPERATOR)["metadata"]["namespace"]


@pytest.mark.parametrize(
    ("chart", "values", "cause"),
    [
        ("health-monitoring-agent", {}, "needs a region"),
        (f"{EXPORTER}-4.8.2", {"securityContext": {"privileged": True}}, "allowPrivilegeEscalation"),
    ],
)
def test_it_says_why_a_module_will_not_synthesize(migrate, objects, chart, values, cause):
    assert cause in migrate(values, "--chart", chart).stdout.partition("will not synthesize")[2]
    with pytest.raises(ValueError, match=cause):
        objects()
