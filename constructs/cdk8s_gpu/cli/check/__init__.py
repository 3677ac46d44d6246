"""`cdk8s-gpu check`: which agent will run on which node, and what is wrong."""

import click

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError, shown


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@output.node_paths_option
@click.option("--platform", "platform_name", metavar="NAME", help="A preset, such as gke. Default: from the input.")
@click.option("--kubernetes", metavar="VERSION", help="Such as 1.34. Default: from the input.")
@click.option("--namespace", metavar="NS", help="The namespace of objects that name none.")
@click.option("--fresh-nodes", is_flag=True, help="Drop the labels that agents wrote, to see what a new node gets.")
@output.waive_option
@output.strict_option
@output.format_option
def command(
    paths: tuple[str, ...],
    node_paths: tuple[str, ...],
    platform_name: str | None,
    kubernetes: str | None,
    namespace: str | None,
    fresh_nodes: bool,
    waive: tuple[str, ...],
    strict: bool,
    output_format: str,
) -> None:
    """Show where each agent will run, and what would keep it from working.

    PATH is a file, a folder, or - for standard input. Each folder that holds stage folders is a cluster of its own.
    Its cluster.facts gives its pools, platform and Kubernetes version, unless options do.

    Exit status: 0 no errors, 1 errors found (with --strict, warnings too), 2 bad input.
    """
    from cdk8s_gpu.analysis.checks import CHECKS
    from cdk8s_gpu.analysis.reading.inputs import read_input
    from cdk8s_gpu.cli.check.clusters import CheckOptions, check_clusters
    from cdk8s_gpu.cli.check.report import CheckReport
    from cdk8s_gpu.cli.report import write_report
    from cdk8s_gpu.model.scalars import DNS_LABEL
    from cdk8s_gpu.model.versions import kubernetes_version
    from cdk8s_gpu.platforms._presets import preset_named

    platform = preset_named(platform_name) if platform_name is not None else None
    version = kubernetes_version(kubernetes, "--kubernetes") if kubernetes is not None else None
    output.require_known_checks(waive, CHECKS)
    if namespace is not None and not DNS_LABEL.fullmatch(namespace):
        raise ConfigError(f"--namespace: got {shown(namespace)}. Give lower-case letters, digits and inner hyphens.")
    if fresh_nodes and not node_paths:
        raise ConfigError("--fresh-nodes has no nodes to work on. Give --nodes too.")
    if "-" in node_paths and "-" in paths:
        raise ConfigError("Standard input cannot hold both the manifests and the nodes. Put one of them in a file.")

    found = read_input(paths, output.notice)
    options = CheckOptions(node_paths, platform, version, namespace or "", waive, fresh_nodes)
    clusters = check_clusters(found, paths, options)
    write_report(CheckReport(clusters, found.unread, options, strict), output_format)
