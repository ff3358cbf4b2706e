"""The `milrun` command: finds the subcommand, and words errors and warnings for people."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from milrun import __version__
from milrun.errors import MilrunError, choices_hint

# Each is the click command `command` of milrun/cli/<name>.py, imported only when it is used.
SUBCOMMANDS = {
    "experiment": "Run the experiment that a YAML config describes.",
    "table": "Regenerate the papers' tables from results.",
    "report": "Write one HTML page with tables, plots and tests.",
    "compare": "Make one table of methods by data sets, with tests and figures.",
    "datasets": "List, fetch, inspect and convert data sets.",
    "methods": "List the methods, or describe one.",
    "init": "Write a commented config for your own data.",
    "fit": "Tune and train one method on all bags, and save it.",
    "predict": "Label new bags and instances with a saved model.",
    "explain": "Show what a model relies on, and what its key instances have in common.",
    "view": "Write one HTML page of the key instances that predict found.",
    "review": "Confirm and reject instances on a page, and correct a model by that.",
}
EXIT_FAILED, EXIT_MISTAKE, EXIT_INTERRUPTED = 1, 2, 130


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {' '.join(str(message).split())}", err=True)


class _Milrun(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in SUBCOMMANDS:
            return import_module(f"milrun.cli.{cmd_name}").command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        ctx.fail(f"No such command {cmd_name!r}. {choices_hint(cmd_name, SUBCOMMANDS)}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUBCOMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # A console that cannot show "±" or a user's label must not end a long run.
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except MilrunError as error:
            message, status = f"Error: {error}", EXIT_MISTAKE
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
            message, status = f"Error: {place}{error.strerror or error}", EXIT_MISTAKE
        except KeyboardInterrupt:
            message, status = "Interrupted.", EXIT_INTERRUPTED
        click.echo(message, err=True)
        ctx.exit(status)


@click.group("milrun", cls=_Milrun, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="milrun")
def main() -> None:
    """Multi-instance learning: compare methods, reproduce papers, and find key instances."""
