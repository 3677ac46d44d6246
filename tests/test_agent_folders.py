"""The catalogue, the exports and the props' unions agree with the agents' folders."""

import inspect
import pkgutil
import typing
from collections import Counter

import pytest

import cdk8s_gpu
from cdk8s_gpu import agents
from cdk8s_gpu.agents import catalogue
from cdk8s_gpu.cdk.base import AgentConstruct
from tests.support.catalogue import DEFAULTS
from tests.support.public_api import is_props, public_objects

PUBLIC = list(public_objects().values())
RENDERED = [folder for folder in catalogue.FOLDERS if catalogue.part(folder, "render")]


def folder_of(cls):
    return catalogue.folder_of(cls.model_construct())


def choosable():
    """The classes by which a user picks an agent: the constructs' props, and the members of their unions."""
    for construct in (cls for cls in PUBLIC if inspect.isclass(cls) and issubclass(cls, AgentConstruct)):
        yield construct._props_type()
        for field in construct._props_type().model_fields.values():
            members = (getattr(each, "__name__", "") for each in typing.get_args(field.annotation))
            yield from filter(is_props, (getattr(cdk8s_gpu, name, None) for name in members))


def test_the_catalogue_lists_every_folder_once():
    assert sorted(catalogue.FOLDERS) == [
        module.name for module in pkgutil.iter_modules(agents.__path__) if module.ispkg
    ]


@pytest.mark.parametrize("folder", catalogue.FOLDERS)
def test_a_folder_has_both_props_and_a_renderer_or_neither(folder):
    assert bool(catalogue.part(folder, "props")) == bool(catalogue.part(folder, "render"))


@pytest.mark.parametrize("folder", RENDERED)
def test_the_props_of_a_folder_are_exported(folder):
    module = catalogue.part(folder, "props")
    declared = [name for name, cls in vars(module).items() if is_props(cls) and cls.__module__ == module.__name__]
    assert declared
    assert [name for name in declared if not name.startswith("_") and name not in cdk8s_gpu.__all__] == []


def test_some_construct_offers_each_agent():
    assert {folder_of(cls) for cls in choosable()} - {""} == set(RENDERED)


def test_the_tests_have_an_example_of_each_agent():
    examples = (value for _, props in DEFAULTS.values() for value in (props, *vars(props).values()))
    assert set(map(catalogue.folder_of, examples)) - {""} == set(RENDERED)


def test_no_two_programs_claim_one_name():
    programs = catalogue.known_agents().programs
    names = [("title", program.title) for program in programs]
    names += [("image", name) for program in programs for name in program.image_names]
    names += [("executable", p.executable) for p in programs if p.executable and not p.shares_executable]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_each_pinned_image_is_recognised_as_its_own_program():
    known = catalogue.known_agents()
    for program in (program for program in known.programs if program.image):
        container = {"image": program.image, **({"command": [program.executable]} if program.executable else {})}
        assert known.recognise(container).image == program.image
        if [other.image for other in known.programs].count(program.image) == 1 or program.executable:
            assert known.recognise(container) is program
