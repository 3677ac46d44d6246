"""`cdk8s-gpu publish`: moves a finished synthesis into the committed folder."""

from collections.abc import Iterator
from pathlib import Path

import click

from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import FACTS_FILE, REPORT_FILE
from cdk8s_gpu.model.wording import printable

_REFERENCES = {
    "serviceAccountName": ("ServiceAccount",),
    "configMap": ("ConfigMap",),
    "configMapRef": ("ConfigMap",),
    "configMapKeyRef": ("ConfigMap",),
    "roleRef": ("Role", "ClusterRole"),
}
"""The kinds of object that each of these fields can name."""


@click.command("publish")
@click.argument("source", type=click.Path(exists=True, file_okay=False))
@click.argument("target", type=click.Path(file_okay=False))
def command(source: str, target: str) -> None:
    """Copy the output of `cdk8s synth` from SOURCE to TARGET, safely.

    Use it to look at the output of `cdk8s synth --output SOURCE` before it reaches the committed folder. Each
    cluster's folder in TARGET is replaced whole, stale files go, and files of your own stay.
    """
    from cdk8s_gpu.output.progress import Progress
    from cdk8s_gpu.output.writer import read_output, write_output

    if not (source and target):
        raise ConfigError(f"{'TARGET' if source else 'SOURCE'} is empty. Give a folder, or . for this one.")
    output = read_output(Path(source))
    if not output:
        raise ConfigError(
            f"{source} holds nothing that a GpuApp wrote, so nothing was changed. "
            "Give the folder that the app has just written first, and the committed folder second."
        )
    for folder in sorted(Path(source).iterdir()):
        if missing := _missing(folder, output.get(folder.name, {}), Path(target, folder.name)):
            listing = "".join(f"\n  {printable(line)}" for line in missing)
            raise ConfigError(
                f"{folder} is incomplete, so nothing was changed. It lacks:{listing}\n"
                f"Run the synthesis again. If it does not render these, delete them from {target} yourself."
            )
    with Progress() as progress:
        write_output(Path(target), output, progress)


def _missing(source: Path, files: dict[str, bytes], target: Path) -> list[str]:
    """Returns what was deleted from a cluster's folder since its synthesis, as far as the remaining files show it."""
    from cdk8s_gpu.agents.catalogue import known_agents
    from cdk8s_gpu.analysis.checks import check_cluster
    from cdk8s_gpu.analysis.facts.recorded import in_file_order, read_facts
    from cdk8s_gpu.analysis.inventory import Inventory
    from cdk8s_gpu.analysis.reading import read_documents
    from cdk8s_gpu.output.ownership import generated_files

    current = generated_files(target)
    if not files:  # Synthesis leaves a removed cluster's folder only for the user's files in it.
        is_emptied = current and source.is_dir() and not any(path.is_file() for path in source.rglob("*"))
        return ["all of its files"] if is_emptied else []
    if files == current or not {FACTS_FILE, REPORT_FILE} & {*files, *current}:  # Format 1 has neither file.
        return []
    if absent := [name for name in (FACTS_FILE, REPORT_FILE) if name not in files]:
        return absent

    agents, facts = known_agents(), read_facts(source / FACTS_FILE)
    paths = [source / path for path in files if path.endswith(".yaml")]
    dropped = [target / path for path in sorted(current.keys() - files.keys())]

    def inventory_of(paths: list[Path]) -> Inventory:
        return Inventory(in_file_order(document for path in paths for document in read_documents(path)), agents)

    def problems_in(inventory: Inventory) -> set[tuple[str, object, str]]:
        findings = check_cluster(facts.view(inventory), agents.checks)
        return {(each.check, each.identity, each.problem) for each in findings if not each.waived_by(facts.waive)}

    inventory = inventory_of(paths)
    if absent := sorted(set(facts.rendered) - set(map(str, inventory.objects))):
        return absent
    if not dropped or files[FACTS_FILE] != current.get(FACTS_FILE):
        return []
    # The workloads are the same as before. So they still need whatever they refer to, or the checks would miss.
    used = {reference for path in paths for reference in _references(read_documents(path))}
    is_used = any((obj.kind, obj.name) in used for obj in inventory_of(dropped).objects)
    if is_used or problems_in(inventory) - problems_in(inventory_of(paths + dropped)):
        return [path.relative_to(target).as_posix() for path in dropped]
    return []


def _references(data: object) -> Iterator[tuple[str, str]]:
    """Yields the kind and name of each account, ConfigMap and role that the manifests in `data` refer to."""
    if isinstance(data, list):
        for entry in data:
            yield from _references(entry)
    elif isinstance(data, dict):
        for key, value in data.items():
            name = value.get("name") if isinstance(value, dict) else value
            if key in _REFERENCES and isinstance(name, str):
                yield from ((kind, name) for kind in _REFERENCES[key])
            yield from _references(value)
