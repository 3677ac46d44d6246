"""Each type is read from its own file. Those files must say what the file of all definitions says."""

import pytest

from cdk8s_gpu.model.kubernetes_schema import definitions, kubernetes_type, newest_version
from cdk8s_gpu.model.schema import Schema


def outline(schema, is_top=True):
    """What the walkers read of a schema, down to the types that it names."""
    if schema.definition and not is_top:
        return schema.definition
    read = ("required", "format", "x-kubernetes-patch-merge-key", "x-kubernetes-patch-strategy")
    fields = {key: outline(inner, False) for key, inner in schema.fields.items()}
    entries = schema.entries and outline(schema.entries, False)
    return schema.kind, fields, entries, [schema.document.get(key) for key in read]


@pytest.mark.parametrize("version", [(1, 25), (1, 31), newest_version()])
def test_each_type_equals_its_definition(version):
    for name, document in definitions(version).items():
        found, stated = kubernetes_type(name, version), Schema(document, lambda inner: kubernetes_type(inner, version))
        if "properties" in document:
            assert outline(found) == outline(stated), name
        elif "oneOf" in document:
            assert found.kind == name.rpartition(".")[2]
        else:
            assert (found.kind, found.fields) == (stated.kind, {}), name


def test_a_type_may_contain_itself():
    schema = kubernetes_type("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps")
    assert schema.fields["properties"].entries.fields["not"].definition == schema.definition


def test_a_version_lacks_the_types_and_fields_that_came_later():
    assert not kubernetes_type("io.k8s.api.resource.v1.DeviceClass", (1, 30)).fields
    assert "hostUsers" in kubernetes_type("io.k8s.api.core.v1.PodSpec", (1, 25)).fields
    assert "hostUsers" not in kubernetes_type("io.k8s.api.core.v1.PodSpec", (1, 24)).fields
