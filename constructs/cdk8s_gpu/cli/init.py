"""`cdk8s-gpu init`: a project that fits a cluster, or one more cluster in such a project."""

import shlex
from pathlib import Path

import click

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.wording import printable

_NODES = (
    "The output of `kubectl get nodes -o json`. Or a file or folder that declares pools, such as Karpenter's. "
    "May be repeated."
)


@click.command("init")
@click.argument("directory", metavar="DIR")
@click.option("--nodes", "paths", metavar="PATH", multiple=True, help=_NODES)
@click.option("--name", metavar="NAME", help="The cluster's name, and its folder in dist/. Default: the platform's.")
@click.option("--platform", "platform_name", metavar="NAME", help="A preset, such as gke. Default: inferred.")
@click.option("--kubernetes", metavar="VERSION", help="Such as 1.34. Default: inferred.")
@click.option("--region", metavar="NAME", help="The AWS region, for images in its registry. Default: inferred.")
@click.option("--operator", is_flag=True, help="Run NVIDIA's GPU Operator, at the versions that the nodes show.")
@click.option(
    "--monitoring",
    type=click.Choice(["prometheus-operator", "google"]),
    is_flag=False,
    flag_value="prometheus-operator",
    help="Add scrapes, alerts and dashboards. Without a value, they are for the Prometheus Operator.",
)
def command(
    directory: str,
    paths: tuple[str, ...],
    name: str | None,
    platform_name: str | None,
    kubernetes: str | None,
    region: str | None,
    operator: bool,
    monitoring: str | None,
) -> None:
    """Write a working project into DIR, and say what was assumed.

    It has the agents that the nodes call for, a test, a Makefile and a pull-request workflow. If DIR holds a project
    already, --name adds a cluster to it. No file is overwritten, and a run that was interrupted can be repeated.
    """
    from cdk8s_gpu.cli.scaffold import Wishes, new_files, propose_cluster, read_project_nodes, write_files
    from cdk8s_gpu.model.versions import kubernetes_version
    from cdk8s_gpu.platforms._presets import preset_named

    if not directory:
        raise ConfigError("DIR is empty. Give a folder, or . for this one.")
    folder = Path(directory)
    platform = None if platform_name is None else preset_named(platform_name)
    version = None if kubernetes is None else kubernetes_version(kubernetes, "--kubernetes")
    given = read_project_nodes(paths, platform, version)
    proposal = propose_cluster(given, Wishes(platform, version, region or "", operator, monitoring or ""))
    new = new_files(folder, name, proposal, given)
    write_files(folder, new.files, new.replaced)
    lines = [f"Wrote these files in {directory}:", *(f"  {path}" for path in sorted(new.files)), *new.notes]
    lines += ["", "Assumed:", *(f"- {assumption}" for assumption in proposal.assumptions)]
    lines += ["", "Next:", f"  cd {shlex.quote(str(folder.absolute()))}"]
    lines.append(f"  make {'setup ' if new.needs_setup else ''}synth check test")
    lines += [line for hint in proposal.hints for line in ("", hint)]
    output.echo("\n".join(map(printable, lines)))
