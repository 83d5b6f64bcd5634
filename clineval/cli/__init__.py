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

from clineval.cli.commands import app, demo, diff, plan, rebalancing, report, summary
from clineval.cli.flags import LINE_WIDTH
from clineval.cli.init import init_command
from clineval.core.errors import TOO_LITTLE_MEMORY, InputError
from clineval.version import __version__

# Exit statuses. The last two are as a shell reports those signals.
BAD_INPUT = 2
CRASHED = 70
INTERRUPTED = 130
CLOSED_PIPE = 141


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the stream of errors may be closed too
        click.echo(message, err=True)
    raise Exit(status)


@contextmanager
def _exit_on_error() -> Iterator[None]:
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


def _expand_home(argument: str) -> str:
    if argument.startswith(("~/", "~\\")):
        return f"{Path.home()}{argument[1:]}"
    return argument


def _collect_garbage_rarely(ctx: click.Context) -> None:
    """A run makes a million lasting objects and little garbage, so sweeps, also at exit, only cost time."""
    ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    # Last in, first out: freezing and unfreezing makes every object old, or a sweep would follow at once.
    ctx.call_on_close(gc.unfreeze)
    ctx.call_on_close(gc.freeze)
    is_server = ctx.invoked_subcommand == "app"  # which runs for hours, and discards many figures
    gc.set_threshold(200_000 if is_server else 3_000_000)
    atexit.register(gc.freeze)


class _MainGroup(click.Group):
    """The group of subcommands, with our exit statuses and our handling of Windows."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands in the order in which they were given, and not sorted."""
        return list(self.commands)

    def main(self, args: Sequence[str] | None = None, *other_args: Any, **kwargs: Any) -> Any:
        """Run the command line, expanding only ~, which the shells of Windows leave to the program.

        Click's own expansion on Windows would also match sensitivity:*=0.5 against file names.
        """
        if args is None:
            sys.argv[1:] = [_expand_home(argument) for argument in sys.argv[1:]]
        return super().main(args, *other_args, **kwargs, windows_expand_args=False)

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        """Parse the arguments. This can fail too, since it prints --help."""
        with _exit_on_error():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a label that the terminal lacks must not stop the run
                stream.reconfigure(errors="backslashreplace")
        with _exit_on_error():
            return super().invoke(ctx)


@click.group(
    cls=_MainGroup,
    commands=[app, demo, summary, report, init_command, diff, plan, rebalancing],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": LINE_WIDTH},
)
@click.version_option(__version__, prog_name="clineval")
@click.pass_context
def main(ctx: click.Context) -> None:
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
    _collect_garbage_rarely(ctx)
