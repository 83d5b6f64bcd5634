"""The clineval command. Each subcommand imports the heavy libraries only when it runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from clineval.cli.app import app
from clineval.cli.diff import diff
from clineval.cli.evaluating import demo, report, summary
from clineval.cli.plan import plan
from clineval.cli.rebalancing import rebalancing
from clineval.cli.starting import init
from clineval.errors import TOO_LITTLE_MEMORY, InputError
from clineval.version import __version__

BAD_INPUT = 2
INTERRUPTED = 130  # as a shell reports Ctrl+C; click's own 1 would read as a failed claim


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, args: Sequence[str] | None = None, *more: Any, **named: Any) -> Any:
        # On Windows click would match sensitivity:*=0.5 against file names. Of its expansions only ~ is
        # wanted, since the shells there leave that to the program.
        if args is None:
            sys.argv[1:] = [
                f"{Path.home()}{each[1:]}" if each.startswith(("~/", "~\\")) else each
                for each in sys.argv[1:]
            ]
        return super().main(args, *more, **named, windows_expand_args=False)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a label that the terminal lacks must not stop the run
                stream.reconfigure(errors="backslashreplace")
        # A run makes a million lasting objects and little garbage, so sweeps, also at exit, only cost time.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except MemoryError:
            click.echo(f"Error: {TOO_LITTLE_MEMORY}", err=True)
            ctx.exit(BAD_INPUT)


@click.group(
    cls=_Commands,
    commands=[app, demo, summary, report, init, diff, plan, rebalancing],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="clineval")
def main() -> None:
    """Evaluate many-class clinical classifiers with rare classes.

    \b
    Examples:
      clineval app
      clineval demo
      clineval summary cases.csv --truth diagnosis --predicted ai_call
      clineval report cases.xlsx --truth diagnosis --probabilities "p_{}" -o appendix

    Exit status: 0 done; 1 a claim or a required pass mark failed; 2 the input needs mending;
    130 interrupted.
    """
