"""What synthesizes is accepted by real API servers, and what they accept is not refused."""

import collections
import contextlib
import json

import pytest

from cdk8s_gpu import ConfigError, NodeAgentProps, platforms
from cdk8s_gpu.agents.node_agent.render import render
from cdk8s_gpu.model.kubernetes_schema import definitions, has_field
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from cdk8s_gpu.render.objects import finished_objects
from cdk8s_gpu.render.target import Target
from cdk8s_gpu.render.workload import pod_spec
from tests.support.checking import config_map, container_of, daemon_set, findings, pod_of, resource
from tests.support.dry_run import DryRun, served_definitions
from tests.support.mutations import VALID, mutations

SCRATCH = [{"name": "scratch", "emptyDir": {}}]
STRICTER_ON_PURPOSE = (
    "Give an image such as",  # No registry could serve it.
    "only empty terms",  # They match no node.
    "is missing. Add it.",  # Kubernetes' schema requires the field.
    "image_pull_policy: got ''",  # A prop is turned off with False.
)


@pytest.fixture(
    scope="module", params=[("control_plane", (1, 34)), ("old_control_plane", (1, 23))], ids=["1.34", "1.23"]
)
def server(request):
    fixture, version = request.param
    with contextlib.closing(DryRun(request.getfixturevalue(fixture))) as connection:
        connection.version = version
        yield connection


def synthesized(prop, value, version):
    """The objects and the errors of a NodeAgent. The construct tree, which is slow and adds no rule, is left out."""
    target = Target(ClusterFacts(), platforms.GENERIC, "default", warn=lambda text: None)
    try:
        props = NodeAgentProps(
            **{"name": "agent", "image": "i", "accelerator": False, "extra_volumes": SCRATCH, prop: value}
        )
        parts = finished_objects(
            target, props, render(target, props, props), lambda spec: (spec, pod_spec(spec, target))
        )
        objects = [part.manifest for part in parts]
    except ConfigError as error:
        return [], [str(error)]
    found = findings(None, objects, kubernetes=version)
    ours = [
        one
        for one in found
        if one.check == "invalid-pod" or (one.check, prop) == ("missing-reference", "extra_volume_mounts")
    ]
    return objects, [f"{one.problem} {one.full_remedy}" for one in ours if one.severity == "error"]


def by_hand(prop, value):
    """The object with the value in its place, with no help from the library."""
    if prop.endswith("_rules"):
        return resource(
            "rbac.authorization.k8s.io/v1", "ClusterRole" if prop == "cluster_rules" else "Role", "agent", rules=value
        )
    workload = daemon_set(container={"name": "agent"}, volumes=SCRATCH)
    first, *rest = prop.removeprefix("extra_").removeprefix("pod_").split("_")
    field = first + "".join(word.title() for word in rest)
    if field in ("labels", "annotations"):
        metadata = (workload["spec"]["template"] if prop.startswith("pod_") else workload)["metadata"]
        metadata[field] = {**metadata.get(field, {}), **value}
    elif field == "updateStrategy":
        workload["spec"][field] = value
    elif field in ("nodeSelector", "tolerations", "affinity", "volumes", "initContainers"):
        pod_of(workload)[field] = value
    else:
        container_of(workload)[field] = value
    return workload


def test_mutated_props_are_refused_exactly_if_the_api_server_refuses_them(server):
    disagreements, outcomes = [], collections.Counter()
    for prop, value in mutations(800, seed=1):
        objects, errors = synthesized(prop, value, server.version)
        outcomes[bool(errors)] += 1
        if not errors:
            if refusal := server.refusal(objects):
                disagreements.append(f"{prop}={value!r:.200} synthesizes: {refusal:.300}")
        elif not any(prop in error or "which the pod lacks" in error for error in errors):
            disagreements.append(f"{prop}={value!r:.200} is not named in {errors}")
        elif not any(words in errors[0] for words in STRICTER_ON_PURPOSE) and not server.refusal(
            [by_hand(prop, value)]
        ):
            disagreements.append(f"{prop}={value!r:.200} is valid: {errors}")
    assert not disagreements, "\n".join(disagreements)
    assert min(outcomes[True], outcomes[False]) > 200


def test_the_values_that_are_mutated_are_valid(server):
    refused = [prop for prop, values in VALID.items() for value in values if server.refusal([by_hand(prop, value)])]
    assert refused == ([] if server.version == (1, 34) else ["security_context", "init_containers"])


def test_the_fields_of_a_pod_that_1_23_has_are_known(old_control_plane):
    served = served_definitions(old_control_plane)
    pending, seen = ["io.k8s.api.apps.v1.DaemonSetSpec", "io.k8s.api.apps.v1.DeploymentSpec"], set()
    while pending:
        seen.add(name := pending.pop())
        for field, schema in definitions((1, 23))[name].get("properties", {}).items():
            assert has_field(name, field, (1, 23)) == (field in served[name]["properties"]), (name, field)
            inner = schema.get("items", schema).get("$ref", "").rpartition("/")[2]
            pending += [inner] if inner in served and inner not in seen else []
    assert len(seen) > 80


@pytest.mark.parametrize("size", [2**20, 2**20 + 1])
def test_the_limit_of_a_config_map(server, size):
    large = config_map("large", {"a": "é" * 1000, "b": "x" * (size - 2000)})
    (finding,) = findings("invalid-pod", [large])
    assert (finding.severity == "error") == bool(server.refusal([large])) == (size > 2**20)


@pytest.mark.parametrize(
    ("text", "fits"),
    [("x" * 261_000, True), ("x" * 262_100, False), ("<" * 44_000, False)],
    ids=["fits", "long", "escaped"],
)
def test_the_limit_of_plain_apply(control_plane, text, fits):
    large = config_map("large", {"a": text})
    applied = control_plane.kubectl("apply", "--dry-run=server", "-f", "-", input=json.dumps(large), check=False)
    assert ("Too long" not in applied.stderr) == (applied.returncode == 0) == fits
    assert [one.severity for one in findings("invalid-pod", [large])] == ([] if fits else ["warning"])
