"""`cdk8s-gpu images`: what to mirror, scan or pin."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cdk8s_gpu.cli import output

if TYPE_CHECKING:
    from cdk8s_gpu.analysis.reading import Manifest


@click.command("images")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "pairs"]),
    default="text",
    show_default=True,
    help="pairs drives a mirror: each line has where to copy an image from, a space, and where the cluster pulls it.",
)
def command(paths: tuple[str, ...], output_format: str) -> None:
    """List the images that manifests use, one a line.

    PATH is a file, a folder, or - for standard input. Images that an operator is told to start are included.
    Standard error names what was not looked into, such as a HelmRelease.
    """
    from cdk8s_gpu.agents.catalogue import known_agents
    from cdk8s_gpu.analysis.images import image_notes, images_in
    from cdk8s_gpu.analysis.reading.inputs import read_input
    from cdk8s_gpu.analysis.reading.unread import unread_sentence
    from cdk8s_gpu.model.secrets import masked

    found = read_input(paths, output.notice)
    manifests = [manifest.body for manifest in found.manifests]
    lines = _pairs(found.manifests) if output_format == "pairs" else images_in(manifests, known_agents())
    for line in lines:
        output.echo(" ".join(masked(image, "image") for image in line.split(" ")))
    for note in image_notes(manifests, known_agents()):
        output.notice(note)
    if unread := found.unread:
        for part in unread:
            output.notice(f"unread-input: {part}: {part.problem} {part.remedy}")
        output.notice(f"the list may be incomplete.{unread_sentence(unread)}")


def _pairs(manifests: "Sequence[Manifest]") -> list[str]:
    """Returns each image after its source. An image that no `cluster.facts` traces to a source is its own."""
    from cdk8s_gpu.agents.catalogue import known_agents
    from cdk8s_gpu.analysis.facts.recorded import read_facts
    from cdk8s_gpu.analysis.images import images_in
    from cdk8s_gpu.analysis.reading import split_clusters
    from cdk8s_gpu.model.images import source_of
    from cdk8s_gpu.model.manifests import FACTS_FILE

    pairs = set()
    for folder, of_cluster in split_clusters(manifests).items():
        facts_file = Path(folder, FACTS_FILE)
        sources = read_facts(facts_file).image_sources if folder and facts_file.exists() else {}
        for image in images_in([manifest.body for manifest in of_cluster], known_agents()):
            pairs.add(f"{source_of(image, sources or {})} {image}")
    return sorted(pairs)
