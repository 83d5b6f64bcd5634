"""The clineval command. Each subcommand imports the heavy libraries only when it runs."""

import atexit
import gc
import io
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click
from click.exceptions import Exit

from clineval.cli.app import app
from clineval.cli.diff import diff
from clineval.cli.evaluating import demo, report, summary
from clineval.cli.plan import plan
from clineval.cli.rebalancing import rebalancing
from clineval.cli.starting import init
from clineval.errors import TOO_LITTLE_MEMORY, InputError
from clineval.version import __version__

BAD_INPUT, CRASHED = 2, 70
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports those signals


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the stream of errors may be closed too
        click.echo(message, err=True)
    raise Exit(status)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """Give each failure a status of its own. Python and click use 1, which here means a verdict."""
    try:
        yield
    except InputError as error:
        _fail(f"Error: {error}", BAD_INPUT)
    except MemoryError:
        _fail(f"Error: {TOO_LITTLE_MEMORY}", BAD_INPUT)
    except (KeyboardInterrupt, click.Abort):
        _fail("\nInterrupted.", INTERRUPTED)
    except BrokenPipeError:
        sys.stdout = io.StringIO()  # so that nothing is flushed into the pipe at exit
        raise Exit(CLOSED_PIPE) from None
    except (Exit, click.UsageError):
        raise
    except Exception:
        _fail(f"{traceback.format_exc()}\nError: clineval failed, and has no verdict.", CRASHED)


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

    def make_context(self, *args: Any, **named: Any) -> click.Context:
        with _exit_statuses():  # --help is printed here
            return super().make_context(*args, **named)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a label that the terminal lacks must not stop the run
                stream.reconfigure(errors="backslashreplace")
        # A run makes a million lasting objects and little garbage, so sweeps, also at exit, only cost time.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        with _exit_statuses():
            return super().invoke(ctx)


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

    Exit status: 0 done; 1 a claim failed or, with --require-pass, the verdict is not go; 2 the input
    needs mending; 70 clineval failed; 130 interrupted; 141 the output was closed.
    """
