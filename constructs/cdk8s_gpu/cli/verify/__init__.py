"""`cdk8s-gpu verify`: whether the running cluster has what its manifests promise."""

import click

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError


@click.command("verify")
@click.argument("path")
@click.option(
    "--live", "live_path", metavar="FILE", required=True, help="The output of `kubectl get nodes,ds,pods -A -o json`."
)
@output.waive_option
@output.strict_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    show_default=True,
    help="json is for programs, and markdown for a job's summary.",
)
def command(path: str, live_path: str, waive: tuple[str, ...], strict: bool, output_format: str) -> None:
    """Show whether a running cluster has what its manifests promise.

    PATH is one cluster's folder, a file, or - for standard input. What is starting gets 15
    minutes, counted from the live file's timestamps. A crash, a failed pull and a raised condition fail at once.

    Exit status: 0 no errors, 1 errors found (with --strict, warnings too), 2 bad input, 3 too early to tell.
    """
    from cdk8s_gpu.agents.catalogue import known_agents, parts
    from cdk8s_gpu.analysis.facts.recorded import facts_of
    from cdk8s_gpu.analysis.inventory import Inventory
    from cdk8s_gpu.analysis.reading import split_clusters
    from cdk8s_gpu.analysis.reading.inputs import read_input
    from cdk8s_gpu.analysis.reading.text import display_name
    from cdk8s_gpu.analysis.verify import CHECKS, read_live, verify_cluster
    from cdk8s_gpu.cli.report import write_report
    from cdk8s_gpu.cli.verify.report import VerifyReport

    output.require_known_checks(waive, CHECKS)
    if path == live_path == "-":
        raise ConfigError("Standard input cannot hold both the manifests and the live file. Put one of them in a file.")
    found = read_input([path], output.notice)
    (folder, manifests), *others = split_clusters(found.manifests).items()
    if others:
        raise ConfigError(f"{path}: it holds {len(others) + 1} clusters. Give one cluster's folder, such as {folder}.")
    facts = facts_of(folder, manifests, [path])
    inventory = Inventory(manifests, known_agents())
    if not inventory.daemon_sets:
        raise ConfigError(f"{display_name(path)}: there is no DaemonSet to verify in it. Give a cluster's folder.")

    live = read_live(live_path, known_agents(), (facts and facts.platform) or None)
    verification = verify_cluster(inventory, facts, live, [module.INSPECTOR for module in parts("live")])
    verification = verification._replace(
        findings=[finding for finding in verification.findings if finding.check not in waive],
        unverified=[
            *verification.unverified,
            *(f"{part}: {part.problem}" for part in found.unread),
            *(f"{name}, since it is waived." for name in dict.fromkeys(waive)),
        ],
    )
    write_report(VerifyReport(verification, strict), output_format)
