"""Read and write study.toml: the options, with paths relative to the file."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from clineval.core.errors import InputError, Problem
from clineval.core.labels import format_list
from clineval.core.options import PATH_OPTIONS, Options
from clineval.core.validation import dump_options, ensure_list
from clineval.inputs.log import Log
from clineval.inputs.study import Study
from clineval.inputs.tables.codes import is_file_name
from clineval.inputs.tables.files import fingerprint_source

FORMAT = 1
_BACKSLASH = (
    "Between double quotes, a backslash (\\) stands for a special character. Write a path with forward "
    "slashes, as in \"data/cases.csv\", or between single quotes, as in 'data\\cases.csv'."
)


class _FloatWithDigits(float):
    """A number that remembers its digits: a claim of 0.80 is more exact than one of 0.8."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def is_study_file(table: object) -> bool:
    """Return whether this is a path that ends in .toml."""
    return isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml"


def _is_font_file(name: str) -> bool:
    return name.lower().endswith((".ttf", ".otf", ".ttc", ".otc"))


# The options that may hold paths, each with the test that tells a path from its other values.
_PATH_TESTS: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("table", *PATH_OPTIONS), bool),
    **dict.fromkeys(("template", "style"), is_study_file),
    **dict.fromkeys(("codes", "rename"), is_file_name),
    "font": _is_font_file,
}


def read_study_file(path: Path, log: Log) -> tuple[str | list[str], dict[str, Any]]:
    """Read a study file, and return the path or paths of its table, and its options.

    Relative paths are made to start from the file's folder.
    """

    def locate(text: str) -> str:
        if "://" in text:  # an address stays as it is, so that it can be refused as one
            return text
        return str(path.parent / Path(text).expanduser())

    log.sources.append(fingerprint_source(path, "study file"))
    values = map_paths(parse_study_file(path), locate)
    table = values.pop("table")
    return table, values


def parse_study_file(path: Path) -> dict[str, Any]:
    """Return a study file's table and options, with their paths as they stand. No other file is opened."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text, parse_float=_FloatWithDigits)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain_toml_error(path.name, text, error)) from None
    _check_checklist(path.name, values.get("checklist"))
    _check_format(path.name, values.pop("format", FORMAT))
    _check_backslashes(path.name, values)
    if not all(isinstance(table, str) for table in ensure_list(values.get("table"))):
        raise InputError(
            f'{path.name} must name its table above any [section], as in table = "cases.csv".', option="table"
        )
    claims = values.get("claims")
    if isinstance(claims, dict):
        claims |= {key: str(claim) for key, claim in claims.items() if isinstance(claim, float)}
    return values


def _explain_toml_error(name: str, text: str, error: tomllib.TOMLDecodeError) -> Problem:
    """Return a problem that shows the faulty line, its likely remedy, and the option that it belongs to."""
    line_number = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")[: int(line_number[1])] if line_number else text.rstrip().split("\n")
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
    option = keys[-1] if keys and keys[-1] in (*_PATH_TESTS, *Options.model_fields) else None
    return Problem(f"{name} is not valid TOML: {error}. The line is: {line}\n{remedy}", option)


def _check_checklist(name: str, answers: Any) -> None:
    """Refuse an option that was written below [checklist], where TOML makes it part of that section."""
    if not isinstance(answers, dict):
        return
    misplaced = [key for key in answers if key in Options.model_fields]
    if misplaced:
        raise InputError(
            f"In {name}, {format_list(misplaced)} stands under [checklist], where every line is read as an "
            "answer. It is an option: move it above [checklist].",
            option=misplaced[0],
        )


def _check_format(name: str, version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(
            f"format must be {FORMAT}, got {version!r}. For what is written, the option is formats.",
            option="format",
        )
    if version > FORMAT:
        raise InputError(
            f"{name} has format {version}, and this clineval reads format {FORMAT}. Upgrade clineval.",
            option="format",
        )


def _check_backslashes(name: str, values: dict[str, Any]) -> None:
    r"""Refuse a path such as "data\new.csv", which TOML reads without complaint as having a line break."""
    problems = []
    for option in _PATH_TESTS:
        for path in ensure_list(values.get(option)):
            if isinstance(path, str) and re.search(r"[\x00-\x1f]", path):
                escaped = json.dumps(path, ensure_ascii=False)
                problems.append(Problem(f"In {name}, {option} has the path {escaped}. {_BACKSLASH}", option))
    if problems:
        raise InputError(*problems)


def map_paths(options: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Return the options, with `change` applied to each path among them."""
    return {option: _map_option_paths(option, value, change) for option, value in options.items()}


def _map_option_paths(option: str, value: Any, change: Callable[[str], str]) -> Any:
    if option not in _PATH_TESTS:
        return value
    if isinstance(value, str):
        return change(value) if _PATH_TESTS[option](value) else value
    if option == "families":  # unless they are a path, they are a mapping that holds none
        return value
    if isinstance(value, dict):
        return {key: _map_option_paths(option, item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_option_paths(option, item, change) for item in value]
    return value


def list_paths(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return each path that `map_paths` would change, as a pair of its option and the path."""
    pairs = []

    def record(option: str, path: str) -> str:
        pairs.append((option, path))
        return path

    for option in _PATH_TESTS:
        _map_option_paths(option, options.get(option), partial(record, option))
    return pairs


def make_relative(path: str, folder: Path) -> str:
    """Return a path as a study file in this folder holds it: absolute only if it is on another drive."""
    absolute = Path(path).resolve()
    folder = folder.resolve()
    if absolute.anchor != folder.anchor:
        return absolute.as_posix()
    return Path(os.path.relpath(absolute, folder)).as_posix()


def format_rerun_file(options: Options, study: Study, folder: Path) -> str:
    """Return the text of a study file with the options of a run, to be kept in `folder`."""
    values: dict[str, Any] = {"format": FORMAT}
    if study.paths:
        values["table"] = list(study.paths) if len(study.paths) > 1 else study.paths[0]
    values |= {name: value for name, value in dump_options(options).items() if value or name != "join"}
    values = map_paths(values, partial(make_relative, folder=folder))

    if study.uncorrected is not None:
        comment = "The options of this report. To make it again, repeat the comparison of corrections."
    elif any(source.path is None for source in study.sources):
        comment = (
            "The options of this report. Some of its input was given in Python, so they cannot run alone."
        )
    else:
        comment = (
            "The full options of this report. To make it again: clineval report study.toml -o NEW_FOLDER"
        )
    lines = [f"{name} = {format_toml(value)}" for name, value in values.items()]
    return "\n".join([f"# {comment}", *lines, ""])


def format_toml(value: Any) -> str:
    """Return a value as TOML on one line, so that no [section] captures the options below it."""
    import tomlkit

    if isinstance(value, dict):
        pairs = ", ".join(
            f"{tomlkit.key(key).as_string()} = {format_toml(item)}" for key, item in value.items()
        )
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_toml, value))}]"
    return str(tomlkit.item(value).as_string())
