"""One flag for each option, derived from its declaration."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import BaseModel

from clineval.errors import InputError, did_you_mean
from clineval.options import Options, kinds_of, sections

Command = TypeVar("Command", bound=Callable[..., Any])

# Labels such as =1+1 and >=50 hold the sign too. Any other can be written \=.
_FIRST_SIGN = re.compile(r"(?<=[^\\<>])=")
input_argument = click.argument(
    "source", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
_COLUMNS = (
    *("confidence", "fold", "run", "class_column", "ignore", "reads", "read_by", "referred_by"),
    *("condition", "reader_confidence", "reading_time"),
    "truth",
    "predicted",
    "case",
    "patient",
    "count",
    "rater",
    "readers",
    "cohort",
    "by",
    "characteristics",
)
_METAVARS = {
    **dict.fromkeys(_COLUMNS, "COLUMN"),
    **dict.fromkeys(("classes", "unknown", "abstain", "referred_for", "confidence_levels"), "LABEL"),
    **dict.fromkeys(("target_mix", "training_mix"), "CLASS=SHARE"),
    **dict.fromkeys(("probabilities", "reader_scores"), "COLUMNS"),
    "reader_groups": "GROUP=READER|COLUMN",
    "aided_by": "MODEL",
    "where": "COLUMN=VALUE",
    "rename": "OLD=NEW",
    "families": "FAMILY=MEMBER|FILE",
    "tune_on": "COHORT",
    "earlier": "DIR",
    "models": "NAME=COLUMN",
    "ranked": "SEPARATOR",
    "join_on": "COLUMN=COLUMN",
    "extract": "COLUMN=PATTERN",
    "codes": "LABEL|FILE",
    "sheet": "SHEET",
    "encoding": "NAME",
    "separator": "CHARACTER",
}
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
    return click.option(flag, name, multiple=repeated, metavar=_METAVARS.get(name, metavar), help=text)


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


def given_options(params: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed, as keywords of `load`. Other parameters are passed over."""
    given = {}
    for name, field in Options.model_fields.items():
        if (value := params.get(name)) is not None and value != ():
            kinds = kinds_of(field.annotation)
            given[name] = _from_pairs(name, value, kinds) if dict in kinds else value
    return given


def _is_plain(name: str, texts: Sequence[str]) -> bool:
    """Whether a flag that takes either was given one pattern, range or name, rather than pairs."""
    is_columns = name == "probabilities" and ("{}" in texts[0] or ":" in texts[0])
    return len(texts) == 1 and (is_columns or not _FIRST_SIGN.search(texts[0]))


def _pair(name: str, text: str, numeric: bool = False) -> tuple[str, str]:
    signs = list(re.finditer(r"(?<=.)=", text) if numeric else _FIRST_SIGN.finditer(text))
    if not signs:
        raise InputError(
            f'--{name.replace("_", "-")} must be {_METAVARS.get(name, "KEY=VALUE")}, got "{text}".',
            option=name,
        )
    sign = signs[-1 if numeric else 0]
    return text[: sign.start()].replace("\\=", "=").strip(), text[sign.end() :].replace("\\=", "=").strip()


def _from_pairs(name: str, texts: Sequence[str], kinds: Mapping[Any, Any]) -> Any:
    held = get_args(kinds[dict])[1]
    numeric = held is float or name in ("claims", "excluded")
    if name == "codes":
        return _codes(texts)
    if len(kinds) > 1 and _is_plain(name, texts):
        return texts[0]
    pairs = [_pair(name, text, numeric) for text in texts]
    if isinstance(held, type) and issubclass(held, BaseModel):
        return _nested(name, pairs, list(held.model_fields))
    grouped: dict[str, list[str]] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    if get_origin(held) is tuple:
        return grouped
    return {key: _only(name, key, values) for key, values in grouped.items()}


def _codes(texts: Sequence[str]) -> Any:
    """Those without a key are the first table's."""
    grouped: dict[str, list[str]] = {}
    for text in texts:
        key, value = _pair("codes", text) if _FIRST_SIGN.search(text) else ("table", text)
        grouped.setdefault(key, []).append(value)
    return grouped["table"] if list(grouped) == ["table"] else grouped


def _only(name: str, key: str, values: Sequence[str]) -> str:
    if len(set(values)) > 1:
        raise InputError(
            f'--{name.replace("_", "-")} gives "{key}" both "{values[0]}" and "{values[-1]}". Keep one.',
            option=name,
        )
    return values[0]


def _nested(name: str, pairs: Sequence[tuple[str, str]], fields: list[str]) -> dict[str, dict[str, Any]]:
    """NAME.FIELD=VALUE. Without a field it is the first, or the probabilities for a pattern."""
    grouped: dict[str, dict[str, list[str]]] = {}
    for key, value in pairs:
        owner, _, field = key.rpartition(".")
        # A name may hold a point, as in v1.2; a near miss of a field is left for `validated` to point out.
        if not owner or not did_you_mean(field, fields):
            owner, field = key, "probabilities" if "probabilities" in fields and "{}" in value else fields[0]
        grouped.setdefault(owner, {}).setdefault(field, []).append(value)
    either = kinds_of(str | dict[str, str])
    return {
        owner: {
            field: _from_pairs(field, values, either)
            if field == "probabilities"
            else _only(name, owner, values)
            for field, values in parts.items()
        }
        for owner, parts in grouped.items()
    }
