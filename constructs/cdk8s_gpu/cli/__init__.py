"""The `cdk8s-gpu` command. Each subcommand is a module or a folder here, with a click command called `command`.

A subcommand imports what it needs inside its function, so that `--help` loads neither pydantic nor YAML.
"""

import contextlib
import io
import os
import sys
from typing import Any

import click

from cdk8s_gpu.cli import check, diff, images, init, migrate, publish, verify
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.collector import collector_paused
from cdk8s_gpu.model.wording import printable

_COMMANDS = [module.command for module in (check, diff, images, init, migrate, publish, verify)]


class _BadInput(click.ClickException):
    exit_code = 2


def _refuse_repeats(command: click.Command, args: list[str]) -> None:
    """Raises `ConfigError` if an option that takes one value is given twice. Click would keep only the last."""
    words = args[: args.index("--")] if "--" in args else args
    names = [word.partition("=")[0] for word in words]
    for option in command.params:
        takes_one_value = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if takes_one_value and sum(map(names.count, option.opts)) > 1:
            raise ConfigError(f"{option.opts[0]} is given more than once, and takes one value. Keep one of them.")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except OSError as error:  # Status 1 would pass for a result.
            what = error.filename or "Cannot write the output"
            with contextlib.suppress(OSError):
                click.echo(f"Error: {what}: {error.strerror or error}.", err=True)
            for stream in (sys.stdout, sys.stderr):
                try:
                    stream.flush()
                except OSError:  # Python would try again as it exits, and report that too.
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            sys.exit(2)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Names from the input may not fit its encoding.
        try:
            with collector_paused():
                return super().invoke(ctx)
        except ConfigError as error:
            from cdk8s_gpu.model.secrets import masked

            raise _BadInput("\n".join(map(printable, masked(str(error)).split("\n")))) from None


@click.group("cdk8s-gpu", commands=_COMMANDS, cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cdk8s-gpu")
def main() -> None:
    """Know before merging which GPU node agent will run on which node.

    Exit status: 0 nothing wrong, 1 errors found, 2 bad input, 3 too early for `verify` to tell.
    """
