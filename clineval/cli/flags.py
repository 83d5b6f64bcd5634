"""Derive a command-line flag from each field of `Options`, and list the flags in --help by section."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from clineval.core.option_group import kinds_of
from clineval.core.options import Options, get_metavar, list_options_by_topic

_Function = TypeVar("_Function", bound=Callable[..., Any])

LINE_WIDTH = 100  # of text on the terminal
_EXTRA_HELP = {"models": "NAME=COLUMN, NAME.predicted=COLUMN or NAME.probabilities=PATTERN."}
_METAVARS_BY_TYPE = {Path: "FILE", int: "N", float: "NUMBER"}

input_argument = click.argument(
    "source", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


def add_all_flags(command: _Function) -> _Function:
    """Give a click command one flag for each field of `Options`, and return it."""
    return add_flags(Options.model_fields)(command)


def add_flags(names: Collection[str]) -> Callable[[_Function], _Function]:
    """Return a decorator that gives a click command a flag for each of these options, in `Options`' order."""

    def decorate(command: _Function) -> _Function:
        for name in reversed(Options.model_fields):
            if name in names:
                command = _create_flag(name)(command)
        return command

    return decorate


def _create_flag(name: str) -> Callable[[_Function], _Function]:
    field = Options.model_fields[name]
    kinds = kinds_of(field.annotation)
    flag = name.replace("_", "-")
    help_text = f"{field.description} {_EXTRA_HELP.get(name, '')}".strip()
    if bool in kinds:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=help_text)

    is_repeatable = tuple in kinds or dict in kinds
    remarks = ["repeatable"] if is_repeatable else []
    default = ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    if default:
        remarks.append(f"default: {default}")
    if remarks:
        help_text += f"  [{'; '.join(remarks)}]"
    metavar = get_metavar(name) or _choose_metavar(kinds)
    # Values stay text. They are validated later, in the same words as for Python and the study file.
    return click.option(f"--{flag}", name, multiple=is_repeatable, metavar=metavar, help=help_text)


def _choose_metavar(kinds: dict[Any, Any]) -> str:
    """Return what stands for one value of a flag in --help, given the types that its option accepts."""
    if tuple in kinds:
        value_type = get_args(kinds[tuple])[0]
    elif dict in kinds:
        return "KEY=VALUE"
    else:
        value_type = next(iter(kinds.values()))
    if get_origin(value_type) is Literal:
        return f"[{'|'.join(get_args(value_type))}]"
    return _METAVARS_BY_TYPE.get(value_type, "TEXT")


class SectionedCommand(click.Command):
    """A command whose --help lists the flags of the options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the command's own flags, and then each section of the options that it takes."""
        help_rows = {}
        for param in self.get_params(ctx):
            if row := param.get_help_record(ctx):
                help_rows[param.name] = row
        command_flags = [name for name in help_rows if name not in Options.model_fields]
        for heading, names in {"Options": command_flags, **list_options_by_topic()}.items():
            if rows := [help_rows[name] for name in names if name in help_rows]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
