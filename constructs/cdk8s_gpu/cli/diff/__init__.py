"""`cdk8s-gpu diff`: what applying new manifests over old ones will do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError

if TYPE_CHECKING:
    from cdk8s_gpu.analysis.diff import ClusterPair
    from cdk8s_gpu.analysis.nodes import Node


@click.command("diff")
@click.argument("old")
@click.argument("new")
@output.node_paths_option
@output.format_option
def command(old: str, new: str, node_paths: tuple[str, ...], output_format: str) -> None:
    """Say what applying NEW over OLD means for each pool, and what it does to each object.

    OLD and NEW are files, folders, or - for standard input. An empty folder as OLD is a first install.

    Exit status: 0 it can be applied, 1 an object must be recreated or a loss is not accepted, 2 bad input.
    """
    from cdk8s_gpu.agents.catalogue import known_agents, parts
    from cdk8s_gpu.analysis.diff import add_file_changes, diff_clusters, pair_clusters, unread_on_either_side
    from cdk8s_gpu.analysis.reading.inputs import Input, read_input
    from cdk8s_gpu.cli.diff.report import DiffReport
    from cdk8s_gpu.cli.report import write_report

    if [old, new, *node_paths].count("-") > 1:
        raise ConfigError("Standard input can be read only once. Give - for one of OLD, NEW and --nodes.")
    before = Input([], []) if _is_empty_folder(old) else read_input([old], output.notice)
    after = read_input([new], output.notice)
    pairs = pair_clusters(old, before.manifests, new, after.manifests)
    clusters = zip(pairs, _nodes_of_each(pairs, node_paths), strict=True)
    diffs = diff_clusters(clusters, known_agents(), [part.CHANGES for part in parts("changes")], output.notice)
    add_file_changes(diffs, old, before, new, after)
    write_report(DiffReport(diffs, unread_on_either_side(old, before, new, after)), output_format)


def _is_empty_folder(path: str) -> bool:
    """Returns whether the path is a folder with only hidden entries, such as `.gitkeep`.

    An empty file or pipe does not count, since that is what a failed command leaves.
    """
    from cdk8s_gpu.cli.node_folder import is_folder

    return is_folder(path) and all(entry.name.startswith(".") for entry in Path(path).iterdir())


def _nodes_of_each(pairs: Sequence[ClusterPair], paths: Sequence[str]) -> Iterator[list[Node]]:
    """Yields each cluster's nodes from `--nodes`, in the order of `pairs`."""
    from cdk8s_gpu.cli.node_folder import NodeSources

    folders = [pair.new.folder or pair.old.folder for pair in pairs]
    sources = NodeSources(paths, folders)
    if sources.shared and len(pairs) > 1:
        raise ConfigError(
            f"--nodes describes one cluster, and there are {len(pairs)}. Give a folder with <cluster>.json for each, "
            f"or that cluster's folder on each side, such as {pairs[-1].name}."
        )
    for pair, folder in zip(pairs, folders, strict=True):
        facts = pair.new.facts, pair.old.facts
        yield [] if pair.is_removed else sources.nodes_of(folder, facts, required=bool(pair.old.manifests))
