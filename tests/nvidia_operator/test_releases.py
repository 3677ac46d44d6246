"""The operator's release decides its operands, its rights, its fields and what other agents may select on."""

import pytest

from cdk8s_gpu import ConfigError, GpuHealthDaemonSet, Images, NvidiaGpuOperatorProps, NvidiaPlugin, WorkloadProps
from tests.nvidia_operator.support import h100, rendered
from tests.nvidia_operator.test_prediction import nvidia_driver, policy
from tests.support import checking
from tests.support.checking import findings, run, the_finding

OPERATOR = "nvcr.io/nvidia/gpu-operator"
CLIENT = "nvidia.com/gpu.deploy.client"


def controller(tag):
    return checking.deployment("gpu-operator", f"{OPERATOR}:{tag}")


@pytest.mark.parametrize(
    ("version", "driver", "toolkit", "validator", "cdi"),
    [
        ("v25.3.4", "580.82.07", "v1.17.8-ubuntu20.04", "gpu-operator-validator:v25.3.4", False),
        ("25.10.0", "580.95.05", "v1.18.0", "gpu-operator:v25.10.0", True),
        ("26.3", "580.126.20", "v1.19.1", "gpu-operator:v26.3.3", True),
    ],
)
def test_an_older_release_has_its_own_operands(version, driver, toolkit, validator, cdi, capsys):
    objects = rendered(GpuHealthDaemonSet, version=version)
    spec = objects.one("ClusterPolicy")["spec"]
    assert (spec["driver"]["version"], spec["toolkit"]["version"], spec["cdi"]["enabled"]) == (driver, toolkit, cdi)
    assert "{image}:{version}".format(**spec["validator"]) == validator
    assert "gpuclusters.nvidia.com" not in objects.names("CustomResourceDefinition")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "props",
    [
        {"version": "v26.3.3"},
        {"controller": WorkloadProps(image=f"{OPERATOR}:v26.3.3")},
        {"facts": {"images": Images(overrides={OPERATOR: f"{OPERATOR}:v26.3.3"})}},
    ],
)
def test_our_agents_select_only_a_label_that_the_release_writes(props):
    objects = rendered(GpuHealthDaemonSet, **props)
    assert objects.pod("gcm-health-checks")["nodeSelector"] == {"nvidia.com/gpu.deploy.dcgm": "true"}
    assert checking.placed(objects, [h100()])["gcm-health-checks"] == ["h100"]


@pytest.mark.parametrize(("tag", "errors"), [("v26.3.3", 1), ("v24.9.2", 1), ("v26.7.0", 0), ("latest", 0)])
def test_the_checks_read_the_release_from_anyones_controller(tag, errors):
    manifests = [policy(), controller(tag), checking.nfd(), checking.gcm(nodeSelector={CLIENT: "true"})]
    found = findings("unwritten-label", manifests, [h100()])
    assert [f"does not write in release {tag}" in finding.problem for finding in found] == [True] * errors


def test_without_a_controller_the_validators_tag_tells_the_release():
    old = policy(validator={"version": "v25.10.1"}, cdi={"nriPluginEnabled": True})
    finding = the_finding("agent-version", [old])
    assert (finding.severity, "spec.cdi.nriPluginEnabled" in finding.problem) == ("warning", True)


def test_a_default_driver_is_an_error_before_the_release_that_has_one():
    manifests = [policy(driver={"useNvidiaDriverCRD": True}), nvidia_driver("all", default=True)]
    assert the_finding("agent-version", [*manifests, controller("v26.3.3")]).severity == "error"
    assert findings("agent-version", [*manifests, controller("v26.7.0")]) == []


def test_an_older_release_takes_one_driver_whose_upgrades_the_policy_paces():
    objects = rendered(version="v26.3.3", drivers=[], auto_upgrade=False)
    assert objects.one("NVIDIADriver")["spec"].keys().isdisjoint({"default", "upgradePolicy", "nodeSelector"})
    assert objects.one("ClusterPolicy")["spec"]["driver"]["upgradePolicy"]["autoUpgrade"] is False


@pytest.mark.parametrize(
    ("props", "tag"),
    [
        ({"version": "v26.7.2"}, "v26.7.2"),
        ({"version": "v27.1.0"}, "v27.1.0"),
        ({"controller": WorkloadProps(image=f"{OPERATOR}:v26.10.0")}, "v26.10.0"),
    ],
)
def test_a_newer_release_is_rendered_as_the_newest_known_one_with_one_warning(props, tag, capsys):
    objects, known = rendered(**props), rendered()
    assert objects.text == known.text.replace("v26.7.0", tag)
    warnings = capsys.readouterr().err
    assert (warnings.count("[agent-version]"), tag in warnings) == (1, True)


@pytest.mark.parametrize("version", ["v24.9.2", "v26.5.0", "latest", "v26.7.0-rc.1", "595.91.07"])
def test_a_version_that_is_no_known_or_later_series_is_refused(version):
    with pytest.raises(ConfigError, match=r"25\.3, 25\.10, 26\.3 or 26\.7"):
        NvidiaGpuOperatorProps(version=version)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"version": "v26.7.0", "controller": WorkloadProps(image=f"{OPERATOR}:v26.3.3")}, "Give both one series"),
        ({"controller": WorkloadProps(image=f"{OPERATOR}:v24.9.2")}, "the oldest series that is known is 25.3"),
        ({"version": "v26.3.0", "patch": {"spec": {"toolkit": {"hostNetwork": True}}}}, "or move to v26.3.1"),
    ],
)
def test_what_does_not_fit_the_release_is_refused(props, message):
    with pytest.raises(ConfigError, match=message):
        rendered(**props)


REFUSED_BY_UPSTREAM = [
    ({"driver": {"imagePullSecrets": [{"name": "r"}]}}, r"imagePullSecrets\[0\]: .* type string"),
    ({"driver": {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"key": "k"}}}]}}, "no field 'valueFrom'"),
    ({"daemonsets": {"rollingUpdate": {"maxUnavailable": 2}}}, "maxUnavailable: got 2"),
    ({"driver": {"resources": {"limits": {"memory": "1 GB"}}}}, "Give a quantity"),
    ({"driver": {"startupProbe": {"failureThreshold": 0}}}, "Give 1 or more"),
    ({"gfd": {"resources": {"requests": {"cpu": 0.5}}}}, "cpu: got 0.5"),
    ({"validator": {"driver": {"env": [{"name": "A", "value": True}]}}}, "type string"),
    ({"daemonsets": {"tolerations": [{"key": "a", "efect": "NoSchedule"}]}}, "Did you mean 'effect'"),
    ({"daemonsets": {"labels": {"a": 1}}}, "type string"),
    ({"dcgmExporter": {"serviceMonitor": {"interval": "15 s"}}}, "Give a duration"),
    ({"migManager": {"config": {"default": "all-1g.10gb"}}}, "all-disabled"),
    ({"driver": {"upgradePolicy": {"drain": {"enabled": True}}}}, "Did you mean 'enable'"),
]


@pytest.mark.parametrize(("spec", "message"), REFUSED_BY_UPSTREAM)
def test_a_patch_that_upstreams_crd_refuses_is_refused_at_synthesis(spec, message):
    with pytest.raises(ConfigError, match=message):
        rendered(patch={"spec": spec})


def test_an_override_leaves_no_operand_and_no_fallback_on_the_old_image(tmp_path):
    new = {
        "nvcr.io/nvidia/k8s-device-plugin": "nvcr.io/nvidia/k8s-device-plugin:v0.20.2",
        "nvcr.io/nvidia/cloud-native/k8s-driver-manager": "corp.example/manager:v0.12.1",
        OPERATOR: f"{OPERATOR}:v26.7.2",
    }
    images = Images(overrides=new, registry="mirror.example/gpu")
    objects = rendered(facts={"images": images}, drivers=[], plugin=NvidiaPlugin(mps=2))
    assert not [old for old in ("v0.20.0", "v0.12.0", "v26.7.0") if old in objects.text]
    (tmp_path / "all.yaml").write_text(objects.text)
    assert "mirror.example/gpu/manager:v0.12.1" in run("images", tmp_path).stdout.split()


def test_an_overridden_driver_does_not_keep_the_old_ones_digest():
    driver = "nvcr.io/nvidia/driver"
    digests = {f"{driver}:595.91.07-ubuntu24.04": "sha256:" + "a" * 64}
    images = Images(overrides={driver: f"{driver}:610.57.04"}, digests=digests)
    assert rendered(facts={"images": images}).one("ClusterPolicy")["spec"]["driver"]["version"] == "610.57.04"


def test_an_early_release_gets_the_variables_that_its_chart_set():
    def variables(version):
        return rendered(version=version).one("ClusterPolicy")["spec"]["dcgmExporter"].get("env", [])

    assert {"name": "DCGM_EXPORTER_KUBERNETES", "value": "true"} in variables("v25.3.2")
    assert variables("v25.3.3") == []


@pytest.mark.parametrize("kind", ["ClusterRoleBinding", "RoleBinding"])
def test_the_controller_without_one_of_its_bindings_is_an_error(kind):
    objects = rendered()
    objects.remove(objects.one(kind, "gpu-operator"))
    found = findings("missing-rights", objects)
    assert {(finding.object, finding.severity) for finding in found} == {
        ("Deployment gpu-operator/gpu-operator", "error")
    }
