"""The stored form of a custom resource follows its CRD, whatever that leaves out."""

import pytest

from cdk8s_gpu.analysis.diff.stored import stored
from tests.support.diffing import thing


def stored_spec(spec, schema):
    served = {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}}}
    return stored(thing("example.com/v1", "Thing", spec=spec), {"spec": {"versions": [served]}})["spec"]


@pytest.mark.parametrize("schema", [{}, {"type": "array", "items": {"type": "string", "nullable": True}}])
def test_a_null_in_a_list_is_not_an_empty_text(schema):
    assert stored_spec([None, ""], schema) == [None, ""]


@pytest.mark.parametrize("kind", [{"type": "object"}, {"x-kubernetes-preserve-unknown-fields": True}])
def test_defaults_are_filled_in_and_nulls_are_dropped(kind):
    schema = {**kind, "properties": {"size": {"type": "integer", "default": 3}}}
    assert stored_spec({"size": None, "other": {"a": None, "b": 1.0}}, schema) == {"size": 3, "other": {"b": 1}}
