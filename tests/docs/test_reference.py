"""docs/reference.md is made from the types and their docstrings."""

import inspect

from cdk8s_gpu import WorkloadProps
from cdk8s_gpu.agents.catalogue import FOLDERS
from cdk8s_gpu.cdk.base import AgentConstruct
from cdk8s_gpu.model.props import Props, title
from cdk8s_gpu.render.cluster_facts import ClusterFacts
from tests.support.docs import after, assert_current
from tests.support.public_api import alternatives, attributes, default_of, is_props, own_classes, public_objects
from tests.support.tools import ROOT

PAGE = ROOT / "docs" / "reference.md"
MARK = "<!-- `make docs` writes the rest from the source. -->\n"
ORDER = ("render", "agents.choices", *(f"agents.{folder}" for folder in FOLDERS), "model")
PUBLIC = [each for each in public_objects().values() if inspect.isclass(each)]
PROPS = sorted(
    (ClusterFacts, *filter(is_props, PUBLIC)),
    key=lambda cls: (
        next(at for at, part in enumerate(ORDER) if cls.__module__.startswith(f"cdk8s_gpu.{part}")),
        cls is not ClusterFacts,
        "Props" not in cls.__name__,
    ),
)


def link(cls):
    return f"[`{title(cls)}`](#{title(cls).lower()})"


def code(words):
    return ", ".join(f"`{each}`" for each in words if each)


def section(cls):
    inherited = [each for each in own_classes(cls)[:-1] if each in PROPS]
    listed_there = {name for each in inherited for name in each.model_fields}
    lines = [f"## {title(cls)}", "", " ".join(vars(cls)["__doc__"].split())]
    lines[-1] += "".join(f" It also takes all of {link(each)}." for each in inherited)
    lines += ["", "| Prop | Takes | Default | Meaning |", "|---|---|---|---|"]
    for name, meaning in meanings(cls).items():
        if name not in listed_there:
            field = cls.model_fields[name]
            default = "required" if field.is_required() else code([default_of(field)])
            lines.append(f"| `{name}` | {code(alternatives(field.annotation))} | {default} | {meaning} |")
    return "\n".join(lines)


def meanings(cls):
    return {name: doc for base in own_classes(cls) if base is not Props for name, (_, doc) in attributes(base).items()}


def reference():
    lines = ["", "| Construct | Props | Objects, as attributes |", "|---|---|---|"]
    for cls in (each for each in PUBLIC if issubclass(each, AgentConstruct)):
        lines.append(f"| `{cls.__name__}` | {link(cls._props_type())} | {code(attributes(cls))} |")
    return "\n\n".join(["\n".join(lines), ", ".join(map(link, PROPS)), *map(section, PROPS)]) + "\n"


def test_the_reference_is_current():
    assert_current(PAGE, after(MARK, PAGE), reference())


def test_every_prop_says_what_it_means():
    assert WorkloadProps in PROPS
    assert [f"{title(cls)}.{name}" for cls in PROPS for name in cls.model_fields if not meanings(cls)[name]] == []
