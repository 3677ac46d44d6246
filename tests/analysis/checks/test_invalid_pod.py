"""The control-plane tests hold the same pairs against the API server."""

import pytest

from cdk8s_gpu.analysis.validation.field_rules import COMBINATION_RULES, FIELD_RULES
from cdk8s_gpu.analysis.validation.fields import misspelling_of
from cdk8s_gpu.model.kubernetes_schema import definitions
from tests.support.checking import (
    config_map,
    container_of,
    daemon_set,
    expression,
    findings,
    pod_of,
    required,
    resource,
    the_finding,
)
from tests.support.refused_pods import INVALID


@pytest.mark.parametrize("words", INVALID)
def test_fires(words):
    assert words in the_finding("invalid-pod", [INVALID[words][0]]).problem


@pytest.mark.parametrize("words", INVALID)
def test_remedy_clears_it(words):
    assert findings("invalid-pod", [INVALID[words][1]]) == []


def test_fires_on_an_empty_term_which_matches_no_node():
    assert "only empty terms" in the_finding("invalid-pod", [daemon_set(affinity=required([]))]).problem


def test_is_silent_on_jobs_which_have_no_selector_and_need_not_restart():
    spec = {"template": {"spec": pod_of(daemon_set(restartPolicy="Never"))}}
    nightly = resource("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": spec}})
    assert findings(None, [resource("batch/v1", "Job", "once", spec=spec), nightly]) == []


def test_is_silent_on_the_nulls_that_templates_leave():
    container = dict.fromkeys(("env", "args", "ports", "resources", "securityContext", "volumeMounts"))
    assert findings(None, [daemon_set(container=container, affinity=None, tolerations=None, nodeSelector=None)]) == []


@pytest.mark.parametrize(
    ("version", "kind"),
    [("extensions/v1beta1", "DaemonSet"), ("apps/v1beta2", "DaemonSet"), ("v1", "DaemonSet"), ("apps/v1", "Daemonset")],
)
def test_fires_on_a_workload_that_would_pass_for_an_unknown_kind(version, kind):
    found = the_finding("invalid-pod", [{**daemon_set(), "apiVersion": version, "kind": kind}])
    assert found.problem == f"Kubernetes serves no {kind} in {version}."


def test_is_silent_on_another_projects_kind_of_the_same_name():
    assert findings("invalid-pod", [{**daemon_set(), "apiVersion": "apps.kruise.io/v1alpha1"}]) == []


def severities(workload, version=None):
    return [found.severity for found in findings("invalid-pod", [workload], kubernetes=version)]


def test_a_misspelt_field_is_an_error():
    found = the_finding("invalid-pod", [daemon_set(container={"volumeMount": []})])
    assert (found.severity, found.remedy) == ("error", "Did you mean 'volumeMounts'?")
    assert found.problem == "Its containers[main] has the unknown field 'volumeMount', which kubectl refuses."


def test_a_field_like_no_other_is_an_error_only_if_the_schema_of_the_version_is_at_hand():
    misplaced = daemon_set(container={"privileged": True})
    assert [severities(misplaced, version) for version in ((1, 34), None, (1, 99))] == [["error"], ["warning"], []]


def test_no_field_that_kubernetes_added_to_a_pod_would_have_passed_for_a_misspelling():
    old, new = definitions((1, 25)), definitions()
    for name in ("PodSpec", "Container", "Volume", "VolumeMount", "SecurityContext", "PodSecurityContext"):
        known, now = (schemas[f"io.k8s.api.core.v1.{name}"]["properties"] for schemas in (old, new))
        assert {misspelling_of(field, known) for field in now if field not in known} == {None}


def test_every_rule_is_for_a_field_that_exists():
    fields = {
        name.rpartition(".")[2]: schema.get("properties") for name, schema in definitions().items() if ".v1." in name
    }
    assert [(name, key) for name, rules in FIELD_RULES.items() for key in rules if key not in fields[name]] == []
    assert COMBINATION_RULES.keys() <= fields.keys()


def test_what_only_newer_api_servers_refuse_is_a_warning_on_older_ones():
    workload = daemon_set(affinity=required(expression("product", "In", "NVIDIA H100")))
    assert [severities(workload, version) for version in ((1, 23), (1, 34), None)] == [
        ["warning"],
        ["error"],
        ["error"],
    ]


def test_a_numeric_toleration_passes_from_the_version_that_can_have_it():
    workload = daemon_set(tolerations=[{"key": "a", "operator": "Gt", "value": "1"}])
    assert [severities(workload, version) for version in ((1, 34), (1, 35))] == [["error"], []]


@pytest.mark.parametrize("wrong", ["text", 1.5, True, [[]], [None, {"name": []}], {1: 2}, {"exec": {"command": 1}}])
def test_a_value_of_the_wrong_type_is_a_finding_wherever_it_is(wrong):
    assert severities(daemon_set(terminationGracePeriodSeconds=wrong)) == ["error"]
    assert severities(daemon_set(container={"envFrom": [{"secretRef": wrong}]}), (1, 34))


def test_a_workload_that_changed_since_it_was_last_checked_is_checked_again():
    workload = daemon_set(container={"imagePullPolicy": "Always"})
    assert severities(workload) == []
    container_of(workload)["imagePullPolicy"] = "always"
    assert severities(workload) == ["error"]


def test_an_object_too_large_to_store_is_an_error():
    assert severities(daemon_set(container={"args": ["x" * 2**21]})) == ["error"]


def test_fires_on_a_key_that_no_config_map_can_have():
    assert "'a/b'" in the_finding("invalid-pod", [config_map("files", {"a/b": "", ".a": ""})]).problem


def test_workloads_with_one_spec_are_each_the_subject_of_their_own_finding():
    twins = [daemon_set(name, container={"imagePullPolicy": "always"}) for name in ("first", "second")]
    assert [found.identity[2] for found in findings("invalid-pod", twins)] == ["first", "second"]


@pytest.mark.parametrize(("enable", "severity"), [(True, "error"), (False, "warning")])
def test_a_bad_toleration_in_an_operators_resource_is_an_error_while_its_section_is_on(enable, severity):
    exporter = {"enable": enable, "tolerations": [{"key": "a", "operator": "exists"}]}
    assert severities(resource("amd.com/v1alpha1", "DeviceConfig", "gpus", spec={"metricsExporter": exporter})) == [
        severity
    ]


@pytest.mark.parametrize(
    ("api_version", "kind", "severities"),
    [
        ("v1", "configmap", ["error"]),
        ("apps/v1", "DeamonSet", ["error"]),
        ("rbac.authorization.k8s.io/v1beta1", "ClusterRoleBinding", ["error"]),
        ("v1", "Role", ["error"]),
        ("nvidia.com/v1", "clusterpolicy", ["error"]),
        ("example.com/v1", "widget", ["warning"]),
        ("serving.knative.dev/v1", "Service", []),
        ("v1", "Pod", []),
    ],
)
def test_a_kind_that_is_not_served_is_reported(api_version, kind, severities):
    found = findings("invalid-pod", [resource(api_version, kind, "a")])
    assert [one.severity for one in found if "serve" in one.problem] == severities
