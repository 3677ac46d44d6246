"""Input that makes or changes workloads and was not looked into, such as a chart or a kustomization's patches."""

import hashlib
import shlex
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.kustomization import FILE_NAMES, Kustomization, paths_named_in, read_kustomization
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import mappings_at
from cdk8s_gpu.model.secrets import masked
from cdk8s_gpu.model.wording import counted, listed

RENDERED_SUFFIXES = (".jsonnet", ".tgz", ".gotmpl")
"""How the names of files end that are neither YAML nor JSON, and from which a tool makes objects."""


class Unread(NamedTuple):
    """One such object or file. `check` makes a Finding of it, and `diff` compares its `content`."""

    kind: str
    """An object's kind, or `Kustomization`, `Chart` or `File` for what is no object."""
    name: str
    """An object's `namespace/name`, or a path."""
    problem: str
    """What was not seen, as whole sentences."""
    command: str
    """The shell command that prints what was not seen. Words in capitals stand for what the input does not say."""
    content: object
    """All that the input says of it. Where two are unequal, what they render may differ."""
    condition: str = ""
    """What the command needs, as a clause such as `with its spec.values in values.yaml`."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def remedy(self) -> str:
        if not self.command:
            return "If it is applied to a cluster, mend it, or pipe in what is rendered from it."
        return f"Pipe in the output of `{self.command}`{', ' if self.condition else ''}{self.condition}."


def command(*words: object, **options: object) -> str:
    """Returns a command line in which each word stays one word. An option with no value is left out."""
    flags: list[object] = []
    for name, value in options.items():
        if value:
            flags += [f"--{name}", value]
    return shlex.join(masked([str(word) for word in (*words, *flags)]))


def unread_sentence(unread: Sized) -> str:
    """Returns the sentence that ends a result, with a space in front. It is empty if everything was read."""
    count = len(unread)
    return f" {counted(count, 'input')} {'was' if count == 1 else 'were'} not looked into." if count else ""


def unread_kustomization(path: Path, kustomization: Kustomization, gaps: Sequence[str]) -> Unread:
    """Describes a kustomization. `gaps` are sentences on what else was not read as Kustomize reads it."""
    unapplied = [f"Only Kustomize can apply its {listed(kustomization.unapplied)}."] if kustomization.unapplied else []
    if charts := [str(chart.get("name")) for chart in mappings_at(kustomization.body, "helmCharts")]:
        unapplied.append(f"It installs {listed(charts)}.")
    problem = masked(" ".join([*unapplied, *gaps]))
    flags = ["--enable-helm"] if "helmCharts" in kustomization.unapplied else []
    settings = {key: value for key, value in kustomization.body.items() if key in kustomization.unapplied}
    remote = [entry for entry in kustomization.unapplied if entry not in settings]
    lists = kustomization.body.get("resources") if gaps else None
    content = (settings, remote, lists, [_digests(part, set()) for part in paths_named_in(settings, path.parent)])
    return Unread("Kustomization", str(path), problem, command("kubectl", "kustomize", *flags, path.parent), content)


def stray_kustomization(file: str, document: Document) -> Unread:
    """Describes a kustomization that is piped in or has another file name, so that Kustomize would not find it."""
    problem = f"The one on line {document.line} was not carried out, since it is not a folder's kustomization.yaml."
    return Unread("Kustomization", file, problem, command("kubectl", "kustomize", "FOLDER"), document.data)


def unread_chart(folder: Path) -> Unread:
    problem = "It is a Helm chart, whose templates and dependencies were not looked into."
    return Unread("Chart", str(folder), problem, _helm(folder), _digests(folder, set()))


def unread_file(path: Path) -> Unread:
    problem, condition = "It was skipped, since it holds no Kubernetes objects.", ""
    if path.suffix.lower() == ".jsonnet":
        line = command("jsonnet", path)
    elif path.name.startswith("helmfile"):
        line = command("helmfile", "template", file=path)
    elif path.stem == "fleet":
        line, condition = "kubectl get daemonsets,deployments -n NAMESPACE -o yaml", "run where Fleet has applied it"
    elif path.suffix.lower() == ".tgz":
        line, condition = _helm(path), "if it is a chart"
    else:
        line, condition = _helm("CHART", values=path), "if it holds a chart's values"
    return Unread("File", str(path), problem, line, _digests(path, set()), condition)


def skipped_file(path: Path, error: ConfigError) -> Unread:
    """Describes a file in a folder of which some or all is not a manifest, such as a template or a tool's config."""
    problem = f"It was skipped, in whole or in part: {masked(str(error))}"
    return Unread("File", str(path), problem, "", _digests(path, set()))


def _helm(chart: object, **options: object) -> str:
    return command("helm", "template", "RELEASE", chart, **options)


def _digests(path: Path, seen: set[Path]) -> object:
    """Returns a value that is equal for files or folders with the same content, and all that they name."""
    if path.resolve() in seen:
        return None
    seen.add(path.resolve())
    try:
        if not path.is_dir():
            return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if path.is_file() else None
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        named: list[Path] = []
        for entry in entries:
            if entry.name in FILE_NAMES:
                named += paths_named_in(read_kustomization(entry).body, path)
        return [(entry.name, _digests(entry, seen)) for entry in (*entries, *named)]
    except (OSError, ConfigError):
        return None
