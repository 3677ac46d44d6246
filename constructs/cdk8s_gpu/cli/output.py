"""The options that commands share, and how they print. It imports little, since `--help` loads it."""

import json
import os
from collections.abc import Callable, Collection, Sequence

import click

from cdk8s_gpu.model import ConfigError, shown, suggest
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.markdown import markdown_code as markdown_code
from cdk8s_gpu.output.markdown import markdown_table as markdown_table
from cdk8s_gpu.output.markdown import markdown_text as markdown_text

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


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


def nodes_option(purpose: str) -> _Decorator:
    """Returns the `--nodes` option. `purpose` ends the first sentence of its help."""
    text = f"The output of `kubectl get nodes -o json`{purpose}. Or a file that declares pools, such as Karpenter's."
    text += " Or a folder with <cluster>.json or .yaml for each cluster."
    return click.option("--nodes", "nodes_path", metavar="PATH", help=text)


def require_known_checks(waived: Sequence[str], checks: Collection[str]) -> None:
    for name in waived:
        if name not in checks:
            raise ConfigError(f"--waive: there is no check {shown(name)}. {suggest(name, checks)}")


def echo(text: str) -> None:
    """Prints to standard output. Colour is kept on a terminal only, and not if NO_COLOR is set."""
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def echo_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2))


def notice(text: str) -> None:
    """Tells the user something on standard error, where it does not disturb the result."""
    click.echo(f"Note: {printable(text)}", err=True)


def coloured(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    return click.style(printable(text), fg=colour, bold=bold or None)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines. Cells must have been through `printable` or `coloured`."""
    table = [[coloured(title, bold=True) for title in header], *rows]
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*table, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in table
    ]
