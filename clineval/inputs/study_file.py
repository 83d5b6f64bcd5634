"""Read and write study.toml: the options, with paths relative to the file."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from clineval.errors import InputError, Problem
from clineval.inputs.log import Log
from clineval.inputs.study import Study
from clineval.inputs.tables.codes import names_a_file
from clineval.inputs.tables.files import file_source
from clineval.labels import listed
from clineval.options import Options
from clineval.validation import one_or_more, plain

FORMAT = 1
_BACKSLASH = (
    "Between double quotes, a backslash (\\) stands for a special character. Write a path with forward "
    "slashes, as in \"data/cases.csv\", or between single quotes, as in 'data\\cases.csv'."
)


class _AsWritten(float):
    """A number that remembers its digits: a claim of 0.80 is more exact than one of 0.8."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def is_study_file(table: object) -> bool:
    return isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml"


# The options that may hold paths, and how a path is known among their other values.
_PATHS: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("table", "join", "costs", "locked", "earlier"), bool),
    **dict.fromkeys(("template", "style"), is_study_file),
    **dict.fromkeys(("codes", "rename"), names_a_file),
    "font": lambda name: name.lower().endswith((".ttf", ".otf", ".ttc", ".otc")),
}


def _not_toml(name: str, text: str, error: tomllib.TOMLDecodeError) -> Problem:
    place = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")[: int(place[1])] if place else text.rstrip().split("\n")
    line = lines[-1].strip()
    if re.search("twice|overwrite", str(error)):
        remedy = "It stands twice in the file. Keep one, with all that belongs to it."
    elif re.search(r"=\s*-?\d+,\d", line):
        remedy = "A number needs a decimal point, as in 0.05, and not a comma."
    elif re.search(r'"[^"]*\\', line):
        remedy = _BACKSLASH
    else:
        remedy = "Text needs straight quotes, as does a key with spaces, and a path needs / in place of \\."
    # A list may run over several lines, so its key can stand above the error.
    keys = re.findall(r"^\s*([^=#\n]+?)\s*=", "\n".join(lines), re.MULTILINE)
    option = keys[-1] if keys and keys[-1] in (*_PATHS, *Options.model_fields) else None
    return Problem(f"{name} is not valid TOML: {error}. The line is: {line}\n{remedy}", option)


def _check_backslashes(name: str, raw: dict[str, Any]) -> None:
    r"""TOML reads "data\new.csv" without complaint, as a name with a line break in it."""
    if problems := [
        Problem(
            f"In {name}, {option} has the path {json.dumps(path, ensure_ascii=False)}. {_BACKSLASH}",
            option,
        )
        for option in (*_PATHS, "families")
        for path in one_or_more(raw.get(option))
        if isinstance(path, str) and re.search(r"[\x00-\x1f]", path)
    ]:
        raise InputError(*problems)


def read_study_file(path: Path, log: Log) -> tuple[str | list[str], dict[str, Any]]:
    """The path or paths of the table, and the options, whose paths start from the file's folder."""
    log.sources.append(file_source(path, "study file"))
    # An address stays as it is, so that it can be refused as one.
    raw = with_paths(
        as_written(path), lambda text: text if "://" in text else str(path.parent / Path(text).expanduser())
    )
    return raw.pop("table"), raw


def as_written(path: Path) -> dict[str, Any]:
    """The table and the options, with their paths as they stand. No other file is opened."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        raw = tomllib.loads(text, parse_float=_AsWritten)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(_not_toml(path.name, text, error)) from None
    answers = raw.get("checklist")
    if isinstance(answers, dict) and (strays := [key for key in answers if key in Options.model_fields]):
        raise InputError(
            f"In {path.name}, {listed(strays)} stands under [checklist], where every line is read as an "
            "answer. It is an option: move it above [checklist].",
            option=strays[0],
        )
    if isinstance(claims := raw.get("claims"), dict):
        raw["claims"] = {key: str(each) if isinstance(each, float) else each for key, each in claims.items()}
    version = raw.pop("format", FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(
            f"format must be {FORMAT}, got {version!r}. For what is written, the option is formats.",
            option="format",
        )
    if version > FORMAT:
        raise InputError(
            f"{path.name} has format {version}, and this clineval reads format {FORMAT}. Upgrade clineval.",
            option="format",
        )
    _check_backslashes(path.name, raw)
    if not all(isinstance(each, str) for each in one_or_more(raw.get("table"))):
        raise InputError(
            f'{path.name} must name its table above any [section], as in table = "cases.csv".', option="table"
        )
    return raw


def with_paths(options: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The options, with each path among them changed."""

    def changed(value: Any, is_path: Callable[[str], bool]) -> Any:
        if isinstance(value, dict):
            return {key: changed(item, is_path) for key, item in value.items()}
        if isinstance(value, list):
            return [changed(item, is_path) for item in value]
        return change(value) if isinstance(value, str) and is_path(value) else value

    # The families are a path, or else a mapping that holds none.
    paths = _PATHS | ({"families": bool} if isinstance(options.get("families"), str) else {})
    return {name: changed(value, paths[name]) if name in paths else value for name, value in options.items()}


def paths_in(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each path that `with_paths` would change, after the option that holds it."""
    found = []

    def noted(option: str, path: str) -> str:
        found.append((option, path))
        return path

    for option in (name for name in (*_PATHS, "families") if name in options):
        with_paths({option: options[option]}, partial(noted, option))
    return found


def relative_path(path: str, folder: Path) -> str:
    """Return a path as a study file in this folder holds it: absolute only if it is on another drive."""
    whole, folder = Path(path).resolve(), folder.resolve()
    return (Path(os.path.relpath(whole, folder)) if whole.anchor == folder.anchor else whole).as_posix()


def for_rerunning(options: Options, study: Study, folder: Path) -> str:
    """Return a study file with the options of a run, to be kept in `folder`."""
    values = {name: value for name, value in plain(options).items() if value or name != "join"}
    tables = {"table": list(study.paths) if len(study.paths) > 1 else study.paths[0]} if study.paths else {}
    values = with_paths({"format": FORMAT} | tables | values, partial(relative_path, folder=folder))
    comment = "The full options of this report. To make it again: clineval report study.toml -o NEW_FOLDER"
    if study.uncorrected is not None:
        comment = "The options of this report. To make it again, repeat the comparison of corrections."
    elif any(each.path is None for each in study.sources):
        comment = (
            "The options of this report. Some of its input was given in Python, so they cannot run alone."
        )
    return "\n".join([f"# {comment}", *(f"{name} = {as_toml(value)}" for name, value in values.items()), ""])


def as_toml(value: Any) -> str:
    """On one line, so that no [section] captures the options below it."""
    import tomlkit

    if isinstance(value, dict):
        pairs = ", ".join(f"{tomlkit.key(key).as_string()} = {as_toml(item)}" for key, item in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return str(tomlkit.item(value).as_string())
