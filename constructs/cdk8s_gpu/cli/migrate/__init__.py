"""`cdk8s-gpu migrate` writes a Helm release as Python, with the script that takes it over."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cdk8s_gpu.cli import output
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.wording import printable

if TYPE_CHECKING:
    from cdk8s_gpu.cli.migrate.migration import Migration


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click gives an option a fixed number of values, so `--values a b` becomes `--values a --values b`."""
        spelt_out: list[str] = []
        for word in args:
            follows_a_file = spelt_out[-2:-1] == ["--values"] or (spelt_out and spelt_out[-1].startswith("--values="))
            is_option = word.startswith("-") and word != "-"
            if follows_a_file and not is_option:
                spelt_out.append("--values")
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


@click.command("migrate", cls=_Command)
@click.option(
    "--values",
    metavar="FILE...",
    multiple=True,
    required=True,
    help="Values files, the output of `helm get values`, or a HelmRelease or the like. Later files win.",
)
@click.option("--out", metavar="DIR", required=True, help="The folder to write into.")
@click.option("--chart", metavar="NAME", default="", help="With or without -VERSION. Default: what the files say.")
@click.option("--manifest", metavar="FILE", help="The output of `helm get manifest`, to take the live release over.")
@click.option("--namespace", metavar="NS", default="", help="The release's, where the files do not say it.")
@click.option("--ignore", metavar="KEY", multiple=True, help="A dotted path to pass over. May be repeated.")
def command(
    values: tuple[str, ...], out: str, chart: str, manifest: str | None, namespace: str, ignore: tuple[str, ...]
) -> None:
    """Write a Helm release as a Python module with a function add_agents(cluster).

    With --manifest it keeps the live names, selectors and images, and also writes a script that takes the release
    over or rolls that back. Nothing is contacted, and no file is ever overwritten.
    """
    from cdk8s_gpu.cli.migrate.files import module_text, script_text
    from cdk8s_gpu.cli.migrate.migration import read_release
    from cdk8s_gpu.cli.scaffold import write_project

    if not out:
        raise ConfigError("--out is empty. Give a folder, or . for this one.")
    if [*values, manifest].count("-") > 1:
        raise ConfigError("Standard input can be read only once. Give the other input as a file.")
    migration = read_release(values, chart, manifest, namespace, ignore)
    files = {f"{migration.name}.py": module_text(migration)}
    if migration.takeover:
        files[f"{migration.name}_takeover.sh"] = script_text(migration, migration.takeover)
    write_project(Path(out), files)
    output.echo("\n".join(map(printable, _report(migration, [str(Path(out, name)) for name in files]))))


def _report(migration: "Migration", paths: list[str]) -> Iterator[str]:
    yield f"Wrote {' and '.join(paths)}, for {f'{migration.chart} {migration.version}'.strip()}."
    if migration.version_is_assumed:
        option = f"--chart {migration.chart}-VERSION"
        yield f"That version is assumed. If `helm list` shows another, delete what was written and give {option}."
    copied, superseded, left = migration.leftovers
    deleter = "Helm" if migration.takeover and migration.takeover.release_stays else "the script"
    for heading, objects in (
        ("Added, since their constructs cannot leave them out:", migration.added_workloads()),
        ("Copied into the module, since no construct renders them:", copied),
        (f"Replaced under other names, so {deleter} will delete them:", superseded),
        ("Not in the module, since they may hold a secret or be shared. Manage these yourself:", left),
    ):
        if objects:
            yield from ("", heading, *(f"- {obj['kind']} {obj['metadata']['name']}" for obj in objects))
    if migration.moved.keys:
        secret = migration.moved.secret
        yield from ("", f"These may be secret, so the module reads them from the Secret {secret}. Create it with them:")
        yield from (f"- {key}" for key in migration.moved.keys)
    for heading, errors in (
        ("Waived in the module. Make sure that these do not hold for your cluster:", migration.waived),
        ("The module will not synthesize until you or the rest of your app mend these:", migration.errors),
    ):
        if errors:
            yield from ("", heading, *(line for error in errors for line in f"- {error}".splitlines()))
    if migration.unread:
        yield from ("", "Not read, so the module may lack values that are in effect:")
        yield from (f"- {path}: {migration.not_carried[path]}." for path in migration.unread)
    yield from ("", "Next:", f"  Call add_agents(cluster) of {paths[0]} in your app, and synthesize.")
    if migration.takeover:
        yield f"  Read the script, then: sh {shlex.quote(paths[1])} take-over CONTEXT dist/CLUSTER"
    else:
        yield "  The names are this library's. For a running release, delete the module and give --manifest too."
