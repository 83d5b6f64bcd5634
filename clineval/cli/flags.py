"""One flag for each option, derived from its declaration."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from clineval.options import Options, kinds_of, sections
from clineval.typed_options import METAVARS

Command = TypeVar("Command", bound=Callable[..., Any])

input_argument = click.argument(
    "source", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
_MORE_HELP = {"models": "NAME=COLUMN, NAME.predicted=COLUMN or NAME.probabilities=PATTERN."}


def _flag(name: str) -> Callable[[Command], Command]:
    field = Options.model_fields[name]
    kinds = kinds_of(field.annotation)
    flag = "--" + name.replace("_", "-")
    text = f"{field.description} {_MORE_HELP.get(name, '')}".strip()
    if bool in kinds:
        return click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=text)
    repeated = tuple in kinds or dict in kinds
    one = get_args(kinds[tuple])[0] if tuple in kinds else dict if repeated else next(iter(kinds.values()))
    if get_origin(one) is Literal:
        metavar = f"[{'|'.join(get_args(one))}]"
    else:
        metavar = {dict: "KEY=VALUE", Path: "FILE", int: "N", float: "NUMBER"}.get(one, "TEXT")
    default = ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    remarks = ["repeatable"] if repeated else []
    if default:
        remarks.append(f"default: {default}")
    text += f"  [{'; '.join(remarks)}]" if remarks else ""
    # Values stay text: `validated` judges them, in the same words as for Python and the study file.
    return click.option(flag, name, multiple=repeated, metavar=METAVARS.get(name, metavar), help=text)


def option_flags(command: Command) -> Command:
    """Give a click command one flag for each field of `Options`."""
    for name in reversed(Options.model_fields):
        command = _flag(name)(command)
    return command


class SectionedCommand(click.Command):
    """A command whose --help lists the flags of `option_flags` under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            param.name: record for param in self.get_params(ctx) if (record := param.get_help_record(ctx))
        }
        own = [name for name in records if name not in Options.model_fields]
        for heading, names in {"Options": own, **sections()}.items():
            if rows := [records[name] for name in names if name in records]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
