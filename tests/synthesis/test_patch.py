import pytest

from cdk8s_gpu import ConfigError, GpuHealthDaemonSet, GpuHealthProps
from tests.support.rendering import named, render

AGENT = "node-problem-detector"


def patched(patch):
    return render((GpuHealthDaemonSet, GpuHealthProps(patch=patch)))


def in_pod(**fields):
    return {"spec": {"template": {"spec": fields}}}


def in_agent(**fields):
    return in_pod(containers=[{"name": AGENT, **fields}])


def test_a_patch_changes_what_it_names_and_nothing_else():
    expected = patched(False).workload()
    expected["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]["periodSeconds"] = 5
    assert patched(in_agent(livenessProbe={"periodSeconds": 5})).workload() == expected


def test_fields_without_a_prop_are_in_reach():
    objects = patched({"spec": {"minReadySeconds": 9, "template": {"spec": {"hostUsers": True}}}})
    assert objects.workload()["spec"]["minReadySeconds"] == 9
    assert objects.pod()["hostUsers"] is True


def test_none_deletes_a_key():
    assert "hostPID" not in patched(in_pod(hostPID=None)).pod()


def test_none_on_a_field_that_only_some_platforms_have_does_nothing():
    assert patched(in_pod(runtimeClassName=None, hostIPC=None)).text == patched(False).text


def test_entries_are_deleted_by_name():
    gone = {"name": "host-root", "$patch": "delete"}
    objects = patched(in_pod(volumes=[gone], containers=[{"name": AGENT, "volumeMounts": [gone]}]))
    kept = ["monitor-config", "tmp", "xids", "scripts"]
    assert [each["name"] for each in objects.pod()["volumes"]] == kept
    assert [each["name"] for each in objects.container()["volumeMounts"]] == kept


def test_a_new_name_adds_an_entry():
    sidecar = {"name": "logs", "image": "busybox:1"}
    assert patched(in_pod(containers=[sidecar])).pod()["containers"][1:] == [sidecar]


def test_a_value_a_source_or_a_handler_displaces_its_rival():
    agent = {
        "name": AGENT,
        "env": [{"name": "NODE_IP", "value": "::1"}],
        "livenessProbe": {"tcpSocket": {"port": 20257}},
    }
    objects = patched(in_pod(containers=[agent], volumes=[{"name": "tmp", "hostPath": {"path": "/tmp"}}]))
    assert named(objects.container()["env"], "NODE_IP") == {"name": "NODE_IP", "value": "::1"}
    assert named(objects.pod()["volumes"], "tmp") == {"name": "tmp", "hostPath": {"path": "/tmp"}}
    assert "httpGet" not in objects.container()["livenessProbe"]


def test_a_list_without_names_is_replaced():
    assert patched(in_agent(args=["--only"])).container()["args"] == ["--only"]


def test_checks_see_the_patched_object():
    with pytest.raises(ConfigError, match=r"(?s)\[missing-reference\].*tmp"):
        patched(in_pod(volumes=[{"name": "tmp", "$patch": "delete"}]))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (
            in_pod(hostPid=True),
            "patch.spec.template.spec: Kubernetes has no field 'hostPid' here. Did you mean 'hostPID'",
        ),
        (in_pod(hostPid=None), "there is no 'hostPid' to delete. Did you mean 'hostPID'?"),
        (in_pod(containers=[{"name": "node-problem-detectr", "args": []}]), f"Did you mean '{AGENT}'?"),
        (in_pod(containers=[{"args": []}]), "give each a 'name'"),
        (in_pod(volumes=[{"name": "temp", "$patch": "delete"}]), "there is no 'temp' to delete. Did you mean 'tmp'?"),
        (in_pod(volumes=[{"name": "tmp", "$patch": "replace"}]), "Only 'delete' is supported"),
        (in_pod(containers=[{"name": AGENT, "$patch": "delete"}]), "the field 'containers' is missing"),
        ({"spec": {"template": {"spec": None}}}, "patch deletes spec.template.spec"),
        ({"metadata": None}, "patch deletes metadata.name"),
        ({"kind": None}, "patch deletes kind"),
    ],
)
def test_a_patch_that_misses_is_refused(patch, message):
    with pytest.raises(ConfigError) as caught:
        patched(patch)
    assert message in str(caught.value)
    assert str(caught.value).startswith("test: GpuHealthDaemonSet 'construct-0': ")
