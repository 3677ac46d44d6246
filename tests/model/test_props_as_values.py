"""Props as programs read them: unchangeable, plain data, and described by `help()`."""

import copy
import inspect
import json
import pickle
import pydoc

import pydantic
import pytest
import yaml

from cdk8s_gpu import GcmAgent, GpuHealthProps, Images, NodePool, NvidiaPlugin, Sharing, WorkloadProps, platforms
from cdk8s_gpu.model.props import Props
from tests.support.catalogue import DEFAULTS, EVERY_OPTION
from tests.support.public_api import attributes, is_props, own_classes, public_objects

EXAMPLES = {
    **{name: props for name, (_, props) in EVERY_OPTION.items()},
    "defaults": DEFAULTS["gcm"][1],
    "platform": platforms.GKE,
    "pool": NodePool("a", labels={"a": "1"}, taints=["a=1:NoSchedule"], platform=platforms.EKS),
    "bare pool": NodePool("a"),
    "images": Images(digests={"a:1": f"sha256:{'0' * 64}"}, pull_secrets=["a"]),
}
examples = pytest.mark.parametrize("props", EXAMPLES.values(), ids=EXAMPLES)


def spoil(value):
    """Changes every dict and list that can be reached from the value."""
    if isinstance(value, Props):
        for name, inner in value:
            spoil(inner)
            spoil(getattr(value, name))
        spoil(value.model_dump())
    elif isinstance(value, dict):
        spoil(list(value.values()))
        value["spoilt"] = "yes"
    elif isinstance(value, list | tuple):
        for entry in value:
            spoil(entry)
        if not isinstance(value, tuple):
            value.append("spoilt")


def as_arguments(value):
    if isinstance(value, Props):
        return {name: as_arguments(inner) for name, inner in value if name in value.model_fields_set}
    if isinstance(value, dict):
        return {key: as_arguments(inner) for key, inner in value.items()}
    return [as_arguments(entry) for entry in value] if isinstance(value, list | tuple) else value


@examples
def test_changing_what_was_read_changes_no_props(props):
    before = copy.deepcopy(props)
    spoil(props)
    assert props == before


@examples
@pytest.mark.parametrize("sequence", [list, tuple])
def test_changing_what_was_passed_changes_no_props(props, sequence):
    given = {name: value for name, value in props if name in props.model_fields_set}
    given = {name: sequence(value) if isinstance(value, tuple) else value for name, value in given.items()}
    made = type(props)(**given)
    spoil(given)
    assert made == props


def test_a_value_is_plain_data():
    patch = {"spec": {"a": [{"b": 1}]}}
    props = WorkloadProps(patch=patch)
    assert props.patch == {**props.patch} == json.loads(json.dumps(props.patch)) == patch
    assert yaml.safe_dump(props.patch) == yaml.safe_dump(patch)
    changed = props.patch
    changed["spec"]["a"].append(2)
    assert props.replace(patch=changed).patch == {"spec": {"a": [{"b": 1}, 2]}}


@examples
def test_props_can_be_copied_and_pickled(props):
    assert props == copy.copy(props) == props.replace() == pickle.loads(pickle.dumps(props))


@examples
@pytest.mark.filterwarnings("error")
def test_a_dump_holds_what_was_given_and_no_more(props):
    assert json.loads(props.model_dump_json()) == as_arguments(props.model_dump()) == as_arguments(props)


def test_a_dump_takes_pydantics_options():
    props = GpuHealthProps(image="a:1", agent=GcmAgent(retries=1))
    assert props.model_dump_json(exclude={"image"}) == '{"agent":{"retries":1}}'


@pytest.mark.parametrize("cls", list(filter(is_props, public_objects().values())), ids=lambda cls: cls.__name__)
def test_each_prop_is_in_the_signature_and_has_its_meaning_in_the_docstring(cls):
    assert inspect.signature(cls).parameters.keys() == cls.model_fields.keys()
    meanings = {name: text for base in own_classes(cls) for name, (_, text) in attributes(base).items()}
    shown = " ".join(cls.__doc__.split())
    assert [name for name in cls.model_fields if f" {name} {meanings[name]}" not in shown] == []


def test_help_opens_with_the_signature_and_the_props():
    NvidiaPlugin()  # Pydantic gives a class a signature of its own at the first use.
    text = pydoc.render_doc(NvidiaPlugin, renderer=pydoc.plaintext).partition("Method resolution order")[0]
    assert "NvidiaPlugin(*, mig_strategy=<omitted>, " in text
    assert "time_slicing\n |      Share each GPU in time" in text
    assert str(inspect.signature(Sharing)).startswith("(replicas, *, rename_by_default=<omitted>")


def test_a_class_without_source_has_help_too():
    assert (
        "team" in type(Props)("Mine", (WorkloadProps,), {"__annotations__": {"team": str}, "__module__": "x"}).__doc__
    )


def test_props_serve_as_fields_of_a_users_own_model():
    class Site(pydantic.BaseModel):
        pools: list[NodePool]

    site = Site(pools=[{"name": "a", "gpu_count": 8}, NodePool("b")])
    assert site.pools == [NodePool("a", gpu_count=8), NodePool("b")]
    assert Site.model_validate_json(site.model_dump_json(exclude_unset=True)) == site
    with pytest.raises(pydantic.ValidationError, match="NodePool"):
        Site(pools=["a"])
    assert "gpu_count" in str(Site.model_json_schema())
