"""Small objects, and shorthand for comparing them."""

import json

from cdk8s_gpu.analysis.diff import changes_between, identify
from tests.support.checking import run


def compare(old, new, notices=None):
    """The changes by object. Each side is an object or a list of them."""
    sides = (side if isinstance(side, list) else [side] for side in (old, new))
    changes = changes_between(*identify(*sides, (notices if notices is not None else []).append))
    return {str(change.identity): change for change in changes}


def only_change(old, new):
    (change,) = compare(old, new).values()
    return change


def failures(*arguments):
    """Runs `diff`, and returns the keys of the entries that it asks for. The exit status must agree."""
    result = run("diff", *arguments, "--format", "json")
    assert result.stdout, result.stderr
    keys = list(dict.fromkeys(loss["key"] for loss in json.loads(result.stdout).get("losses", ()) if loss["fails"]))
    assert result.exit_code == bool(keys), result.stdout
    return keys


def thing(api_version, kind, name="a", namespace="gpu", **body):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def workload(name="agent", kind="DaemonSet", namespace="gpu", container=(), **pod):
    containers = [{"name": "main", "image": "example.com/agent:v1", **dict(container)}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return thing("apps/v1", kind, name, namespace, spec=spec)
