"""The options that commands share, and how they print. It imports little, since `--help` loads it."""

import os
from collections.abc import Collection, Sequence

import click

from cdk8s_gpu.model import ConfigError, shown, suggest
from cdk8s_gpu.model.wording import printable

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "markdown", "github"]),
    default="text",
    show_default=True,
    help="json is for programs, and markdown for a pull request. github annotates files, and writes the job's summary.",
)
waive_option = click.option(
    "--waive", metavar="CHECK", multiple=True, help="Leave out a check's findings. May be repeated."
)
strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")
node_paths_option = click.option(
    "--nodes",
    "node_paths",
    metavar="PATH",
    multiple=True,
    help="The output of `kubectl get nodes -o json`, or a file or folder that declares pools, such as Karpenter's. "
    "For a fleet, a folder with <cluster>.json or .yaml for each cluster. May be repeated.",
)


def require_known_checks(waived: Sequence[str], checks: Collection[str]) -> None:
    for name in waived:
        if name not in checks:
            raise ConfigError(f"--waive: there is no check {shown(name)}. {suggest(name, checks)}")


def echo(text: str) -> None:
    """Prints to standard output. Colour is kept on a terminal only, and not if NO_COLOR is set."""
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def notice(text: str) -> None:
    """Tells the user something on standard error, where it does not disturb the result."""
    click.echo(f"Note: {printable(text)}", err=True)
