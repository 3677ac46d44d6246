"""A new project's files, and writing them without harm to what is there."""

import contextlib
import importlib.metadata
import importlib.resources
import json
import keyword
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.cli.scaffold.inputs import GivenNodes, pool_paths
from cdk8s_gpu.cli.scaffold.proposal import Proposal
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.layout import folder_name
from cdk8s_gpu.render.builders import compact
from cdk8s_gpu.suggestions.source import WIDTH, Call, Code, import_of, names_in, source
from cdk8s_gpu.suggestions.statements import calls_in, lines_of

_OPTIONAL = ("README.md", ".gitignore", ".github/workflows/gpu-agents.yml")
"""A repository may have these files already. They are then kept, and the project still works."""
_PROJECT = ("main.py", "test_main.py", "cdk8s.yaml", "Makefile", "requirements.txt", "package.json", *_OPTIONAL)
_PACKAGES = {"clusters/__init__.py": "clusters.py", "stacks/__init__.py": "stacks.py"}


class NewFiles(NamedTuple):
    files: dict[str, bytes]
    """Maps each path in the project to its content. None of them exists yet."""
    notes: list[str]


def new_files(folder: Path, name: str | None, proposal: Proposal, given: GivenNodes) -> NewFiles:
    """Returns the files of a whole project, or of one more cluster if it is named and the folder holds a project."""
    app = _content(folder / "main.py")
    is_project = b"cdk8s_gpu" in app
    adding = is_project and name is not None
    name = proposal.platform.name if name is None else folder_name(name)
    module = _module_name(name)
    notes: list[str] = []
    values = {"cluster": name, "requirement": _requirement()}
    files = {} if adding else {path: _filled(Path(path).name.lstrip("."), values) for path in _PROJECT}
    files |= {path: _filled(template, {}) for path, template in _PACKAGES.items()}

    stack, text = _module_name(proposal.platform.name), _filled("stack.py", _stack_values(proposal))
    stacks = {path.stem: _content(path) for path in sorted(folder.glob("stacks/*.py"))} if adding else {}
    if same := [other for other, content in stacks.items() if content == text]:
        stack = same[0]
        notes.append(f"It shares {_class_name(proposal)} in stacks/{stack}.py.")
    else:
        if stack in stacks:
            notes.append(f"stacks/{stack}.py differs from what this cluster calls for, so the cluster has its own.")
            stack = f"{stack}_{module}"
        files[f"stacks/{stack}.py"] = text

    paths, copies = pool_paths(given, folder, f"pools/{module}")
    files[f"clusters/{module}.py"] = _filled("cluster.py", _cluster_values(proposal, name, stack, paths))
    files |= copies
    if copies:
        notes.append(f"The pools are read from the copies in pools/{module}/. Keep those current.")
    if adding and not re.search(rb"^(from|import) clusters\b", app, re.MULTILINE):
        notes.append("Your main.py does not load clusters/ yet. Add `import clusters` and `clusters.build(app)` to it.")

    present = [path for path in files if os.path.lexists(folder / path)]
    clashes = [path for path in present if path not in (_PACKAGES if adding else _OPTIONAL)]
    taken = (f"dist/{path.name}" for path in folder.glob("dist/*") if path.name.lower() == name.lower())
    if clashes := [*clashes, *(taken if adding else ())]:
        advice = "To add a cluster to it, give a new --name." if is_project else "Give another folder."
        raise ConfigError(f"{folder} already has {', '.join(clashes)}. Nothing was written. {advice}")
    notes += [f"Kept your {path}." for path in present if path in _OPTIONAL]
    return NewFiles({path: content for path, content in files.items() if path not in present}, notes)


def _class_name(proposal: Proposal) -> str:
    return "".join(word.capitalize() for word in proposal.platform.name.split("-")) + "Cluster"


def _stack_values(proposal: Proposal) -> dict[str, str]:
    start = Call("super().__init__", Code("app"), Code("id"), Code("platform=platform"), Code("**facts"))
    body = [source(proposal.platform, 2, "platform = "), source(start, 2), *lines_of(proposal.statements, 2)]
    names = {"GpuApp", "GpuCluster", *names_in([proposal.platform, list(calls_in(proposal.statements))])}
    return {
        "platform": proposal.platform.name,
        "class": _class_name(proposal),
        "imports": import_of(sorted(names)),
        "body": "\n".join(body),
    }


def _cluster_values(proposal: Proposal, name: str, stack: str, paths: Sequence[str]) -> dict[str, str]:
    """Returns the values for a cluster's module, which reads its pools from `paths`, or else declares them."""
    pools: object = proposal.pools
    body, imports = [], []
    if paths:
        pools = Call("read_node_pools", *(Code(f"project / {source(path)}") for path in paths))
        body.append("    project = Path(__file__).parent.parent")
        imports.append("from pathlib import Path")
    if pools:
        body.append(source(pools, 1, "pools = "))
    facts = {"kubernetes": proposal.kubernetes, "node_pools": pools and Code("pools"), "waive": proposal.waive}
    body.append(source(Call(_class_name(proposal), Code("app"), name, **compact(facts)), 1))
    imports.append(import_of(sorted({"GpuApp", *(["read_node_pools"] if paths else names_in(pools))})))
    imports.append(f"from stacks.{stack} import {_class_name(proposal)}")
    return {
        "stack": stack,
        "imports": "\n\n".join(imports),
        "assumptions": "\n".join(_comments(proposal.assumptions)),
        "body": "\n".join(body),
    }


def _comments(sentences: Iterable[str]) -> Iterator[str]:
    for sentence in sentences:
        text = printable(sentence).encode("ascii", "backslashreplace").decode()
        yield from textwrap.wrap(text, WIDTH, initial_indent="# - ", subsequent_indent="#   ", break_on_hyphens=False)


def _module_name(name: str) -> str:
    module = re.sub(r"\W", "_", name.lower())
    return module if module.isidentifier() and not keyword.iskeyword(module) else f"cluster_{module}"


def _content(path: Path) -> bytes:
    """Returns the file's bytes with Unix line ends, or no bytes if it cannot be read."""
    try:
        return path.read_bytes().replace(b"\r\n", b"\n")
    except OSError:
        return b""


def _filled(template: str, values: Mapping[str, str]) -> bytes:
    text = (importlib.resources.files(__package__) / "templates" / f"{template}.in").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values[found[1]], text).encode()


def _requirement() -> str:
    """Returns a requirement with the URL that this package was installed from.

    The name alone would have pip ask an index, where anyone could claim it.
    """
    origin = {}
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
        origin = json.loads(importlib.metadata.distribution("cdk8s-gpu").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return "# cdk8s-gpu @ git+URL@COMMIT"
    url, vcs = origin["url"], origin.get("vcs_info")
    url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    # The pip that comes with Python 3.11 refuses a name in front of a local repository's URL.
    name = "" if vcs and origin["url"].startswith("file:") else "cdk8s-gpu @ "
    return printable(f"{name}{url}{inside}")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes all the files or none."""
    with contextlib.ExitStack() as undo:
        try:
            for name, content in files.items():
                path = folder / name
                for step in reversed([above for above in path.parents if not os.path.lexists(above)]):
                    if not step.is_dir():  # A step such as `a/..` exists once `a` does.
                        step.mkdir()
                        undo.callback(step.rmdir)
                with path.open("xb") as file:
                    undo.callback(path.unlink)
                    file.write(content)
        except OSError as error:
            cause = f"{error.filename or folder}: {error.strerror}"
            raise ConfigError(f"{cause}. Nothing was written. Give a writable folder.") from None
        undo.pop_all()


def write_project(folder: Path, files: Mapping[str, str]) -> None:
    """Writes text files, of which none may exist already."""
    if clashes := [name for name in files if os.path.lexists(folder / name)]:
        raise ConfigError(f"{folder} already has {', '.join(clashes)}. Nothing was written. Give another folder.")
    write_files(folder, {name: text.encode() for name, text in files.items()})
