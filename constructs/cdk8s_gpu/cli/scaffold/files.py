"""The files of a new project, or of one more cluster in it."""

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

from cdk8s_gpu.cli.scaffold.inputs import ProjectNodes, pool_paths
from cdk8s_gpu.cli.scaffold.proposal import Proposal
from cdk8s_gpu.cli.scaffold.writing import content_of, is_in_the_way
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.secrets import may_be_secret
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.layout import folder_name
from cdk8s_gpu.render.builders import compact
from cdk8s_gpu.suggestions.source import WIDTH, Call, Code, import_of, names_in, source
from cdk8s_gpu.suggestions.statements import calls_in, lines_of

_OPTIONAL = ("README.md", ".github/workflows/gpu-agents.yml")
"""A repository may have these files already. They are then kept, and the project still works."""
_PROJECT = ("test_main.py", "cdk8s.yaml", "Makefile", "requirements.txt", "package.json", *_OPTIONAL)
_PACKAGES = {"clusters/__init__.py": "clusters.py", "stacks/__init__.py": "stacks.py"}
_GITIGNORE = ".gitignore"


class NewFiles(NamedTuple):
    files: dict[str, bytes]
    """Maps each path in the project to its content, in the order in which they must be written."""
    replaced: list[str]
    """Those of them that exist, and to which lines are added."""
    notes: list[str]
    needs_setup: bool


def new_files(folder: Path, name: str | None, proposal: Proposal, given: ProjectNodes) -> NewFiles:
    """Returns the files of a whole project, or of one more cluster if the folder holds a project.

    A cluster's module comes after what it needs, and main.py last. So a run that is killed leaves no broken project,
    and the same command finishes the work.
    """
    app = content_of(folder / "main.py")
    adding, is_named = b"cdk8s_gpu" in app, name is not None
    name = proposal.platform.name if name is None else folder_name(name)
    module = _module_name(name)
    notes: list[str] = []
    values = {"cluster": name, "requirement": _requirement()}
    files = {} if adding else {path: _filled(Path(path).name, values) for path in _PROJECT}
    files |= {path: _filled(template, {}) for path, template in _PACKAGES.items()}
    for path in _PACKAGES if adding else _OPTIONAL:
        if is_in_the_way(folder / path, files[path]):
            del files[path]
            notes += [] if adding else [f"Kept your {path}."]

    stack, text = _module_name(proposal.platform.name), _filled("stack.py", _stack_values(proposal))
    stacks = {path.stem: content_of(path) for path in sorted(folder.glob("stacks/*.py"))} if adding else {}
    if same := [other for other, content in stacks.items() if content == text]:
        stack = same[0]
        notes.append(f"It shares {_class_name(proposal)} in stacks/{stack}.py.")
    else:
        if stack in stacks:
            notes.append(f"stacks/{stack}.py differs from what this cluster calls for, so the cluster has its own.")
            stack = f"{stack}_{module}"
        files[f"stacks/{stack}.py"] = text

    paths, copies = pool_paths(given, folder, f"pools/{module}")
    files |= copies
    if copies:
        notes.append(
            f"pools/{module}/ has the fields of your pool files that are read, and no others. Keep it current."
        )
    cluster = f"clusters/{module}.py"
    files[cluster] = _filled("cluster.py", _cluster_values(proposal, name, stack, paths, len(given.declared_pools)))
    replaced = []
    if not adding:
        replaced = _add_gitignore(folder, files, notes)
        files["main.py"] = _filled("main.py", values)
    elif not re.search(rb"^(from|import) clusters\b", app, re.MULTILINE):
        notes.append("Your main.py does not load clusters/ yet. Add `import clusters` and `clusters.build(app)` to it.")

    clashes = [path for path in files if path not in replaced and is_in_the_way(folder / path, files[path])]
    if adding and not os.path.lexists(folder / cluster):
        clashes += [f"dist/{path.name}" for path in folder.glob("dist/*") if path.name.lower() == name.lower()]
        clashes += [] if is_named else ["main.py"]
    if clashes:
        advice = "To add a cluster to it, give a new --name." if adding else "Give another folder."
        raise ConfigError(f"{folder} already has {', '.join(clashes)}. Nothing was written. {advice}")
    return NewFiles(files, replaced, notes, needs_setup=not (adding and (folder / ".venv").exists()))


def _add_gitignore(folder: Path, files: dict[str, bytes], notes: list[str]) -> list[str]:
    """Adds .gitignore to the files. One that exists gets the lines that it lacks, and is returned as replaced."""
    path, ours = folder / _GITIGNORE, _filled("gitignore", {})
    if not os.path.lexists(path):
        files[_GITIGNORE] = ours
        return []
    wanted = [line for line in ours.decode().splitlines() if not line.startswith("#")]
    if path.is_symlink() or not (path.is_file() and os.access(path, os.R_OK)):
        notes.append(f"Your {_GITIGNORE} is no plain file. So that Git takes dist/, give it: {' '.join(wanted)}")
        return []
    theirs = path.read_bytes()
    lines = [line.strip() for line in theirs.decode(errors="replace").splitlines()]
    # The last line that matches decides, so those on dist/ must follow any of the user's.
    on_dist = [line for line in wanted if "dist" in line]
    has_last_word = [line for line in lines if "dist" in line][-len(on_dist) :] == on_dist
    missing = [line for line in wanted if line not in lines or (line in on_dist and not has_last_word)]
    if not missing:
        return []
    line_end = "\r\n" if b"\r\n" in theirs else "\n"
    gap = [""] if theirs.endswith(b"\n") or not theirs else ["", ""]
    files[_GITIGNORE] = theirs + line_end.join([*gap, "# cdk8s-gpu: dist/ is committed.", *missing, ""]).encode()
    notes.append(f"Added to your {_GITIGNORE}, so that Git takes dist/ and not the tools: {' '.join(missing)}")
    return [_GITIGNORE]


def _class_name(proposal: Proposal) -> str:
    return "".join(word.capitalize() for word in proposal.platform.name.split("-")) + "Cluster"


def _stack_values(proposal: Proposal) -> dict[str, str]:
    monitoring = [Code(f"monitoring={source(proposal.monitoring)}")] if proposal.monitoring else []
    start = Call("super().__init__", Code("app"), Code("id"), Code("platform=platform"), *monitoring, Code("**facts"))
    body = [source(proposal.platform, 2, "platform = "), source(start, 2), *lines_of(proposal.statements, 2)]
    names = {
        "GpuApp",
        "GpuCluster",
        *names_in([proposal.platform, proposal.monitoring, list(calls_in(proposal.statements))]),
    }
    return {
        "platform": proposal.platform.name,
        "class": _class_name(proposal),
        "imports": import_of(sorted(names)),
        "body": "\n".join(body),
    }


def _cluster_values(proposal: Proposal, name: str, stack: str, paths: Sequence[str], in_files: int) -> dict[str, str]:
    """Returns the values for a cluster's module. It reads the first `in_files` pools from `paths`, if it has any."""
    pools = proposal.pools[in_files:] if paths else proposal.pools
    body, imports, names = [], [], {"GpuApp", *names_in(pools)}
    if paths:
        reading = Call("read_node_pools", *(Code(f"project / {source(path)}") for path in paths))
        body += ["    project = Path(__file__).parent.parent", source(reading, 1, "pools = ")]
        imports.append("from pathlib import Path")
        names.add(reading.function)
    if pools:
        body.append(source(pools, 1, "pools += " if paths else "pools = "))
    facts = {"kubernetes": proposal.kubernetes, "node_pools": proposal.pools and Code("pools")}
    body.append(source(Call(_class_name(proposal), Code("app"), name, **compact(facts)), 1))
    imports.append(import_of(sorted(names)))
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


def _filled(template: str, values: Mapping[str, str]) -> bytes:
    text = (importlib.resources.files(__package__) / "templates" / f"{template}.in").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values[found[1]], text).encode()


def _requirement() -> str:
    """Returns a requirement with the URL that this package was installed from.

    The name alone would have pip ask an index, where anyone could claim it. A URL that holds a secret is left out.
    """
    origin = {}
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
        origin = json.loads(importlib.metadata.distribution("cdk8s-gpu").read_text("direct_url.json") or "{}")
    if "url" not in origin or (not origin["url"].startswith("file:") and may_be_secret(origin["url"])):
        return "# cdk8s-gpu @ git+URL@COMMIT"
    url, vcs = origin["url"], origin.get("vcs_info")
    url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    # The pip that comes with Python 3.11 refuses a name in front of a local repository's URL.
    name = "" if vcs and origin["url"].startswith("file:") else "cdk8s-gpu @ "
    return printable(f"{name}{url}{inside}")
