"""`cdk8s-gpu diff`: what applying new manifests over old ones will do."""

from __future__ import annotations

from collections.abc import Sequence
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
@output.nodes_option(", to count pods and find nodes that lose an agent")
@output.format_option
def command(old: str, new: str, nodes_path: str | None, output_format: str) -> None:
    """Say what applying NEW over OLD means for each pool, and what it does to each object.

    OLD and NEW are files, folders, or - for standard input. An empty folder as OLD is a first install.

    Exit status: 0 it can be applied, 1 an object must be recreated or a loss is not accepted, 2 bad input.
    """
    from cdk8s_gpu.agents.catalogue import known_agents, parts
    from cdk8s_gpu.analysis.diff import add_file_changes, diff_clusters, pair_clusters, unread_on_either_side
    from cdk8s_gpu.analysis.reading import Input, read_input
    from cdk8s_gpu.cli.diff.report import DiffReport
    from cdk8s_gpu.cli.report import write_report

    if [old, new, nodes_path].count("-") > 1:
        raise ConfigError("Standard input can be read only once. Give - for one of OLD, NEW and --nodes.")
    before = Input([], []) if _is_empty_folder(old) else read_input([old], output.notice)
    after = read_input([new], output.notice)
    pairs = pair_clusters(old, before.manifests, new, after.manifests)
    clusters = zip(pairs, _nodes_of_each(pairs, nodes_path), strict=True)
    diffs = diff_clusters(clusters, known_agents(), [part.CHANGES for part in parts("changes")], output.notice)
    add_file_changes(diffs, old, before, new, after)
    write_report(DiffReport(diffs, unread_on_either_side(old, before, new, after)), output_format)


def _is_empty_folder(path: str) -> bool:
    """Returns whether the path is a folder with only hidden entries, such as `.gitkeep`.

    An empty file or pipe does not count, since that is what a failed command leaves.
    """
    from cdk8s_gpu.cli.node_folder import is_folder

    return is_folder(path) and all(entry.name.startswith(".") for entry in Path(path).iterdir())


def _nodes_of_each(pairs: Sequence[ClusterPair], path: str | None) -> list[list[Node]]:
    """Returns each cluster's nodes from `--nodes`, in the order of `pairs`."""
    from cdk8s_gpu.analysis.nodes import read_nodes
    from cdk8s_gpu.cli.node_folder import NodeFolder, foreign_nodes, is_folder

    if path is None:
        return [[] for _ in pairs]
    if is_folder(path):
        folder = NodeFolder(path)
        places = [pair.new.folder or pair.old.folder for pair in pairs]
        folder.require_clusters(places)
        found: list[list[Node]] = []
        for pair, place in zip(pairs, places, strict=True):
            if pair.is_removed:
                found.append([])
            else:
                facts = (pair.new.facts, pair.old.facts)
                found.append(folder.nodes_of(place, facts, required=bool(pair.old.manifests)))
        return found
    if len(pairs) > 1:
        raise ConfigError(
            f"--nodes describes one cluster, and there are {len(pairs)}. Give a folder with <cluster>.json for each, "
            f"or that cluster's folder on each side, such as {pairs[-1].name}."
        )
    nodes = read_nodes(path)
    if doubt := foreign_nodes(nodes, (pairs[0].new.facts, pairs[0].old.facts)):
        output.notice(f"{path}: {doubt}")
    return [nodes]
