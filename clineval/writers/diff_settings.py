"""List the versions, inputs and options that differ between two output folders."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clineval.report.blocks import Block, Paragraph, ReportColumn, ReportTable
from clineval.results.finished import PRIVATE_OPTION, is_fully_published
from clineval.writers.record import FULL_OPTIONS, PRIVATE, Record

# Readers are compared by their key and files by their hashes, so a new name or place is no change.
_OPTIONS_COMPARED_AS_RECORDED = ("readers", "aided", "template", "style")
_FILE_OPTIONS = ("join", "costs", "codes", "locked", "earlier", "font")
_GIVEN = "given"
_NOT_GIVEN = "not given"
_HASH_DIGITS_SHOWN = 16

_Changes = dict[str, tuple[str, str]]  # the old and the new value, by name


def compare_settings(old_folder: Path, new_folder: Path, old: Record, new: Record) -> list[Block]:
    """Return tables of the changed versions, inputs and options, and a note on any that cannot be compared.

    Where a record holds a placeholder, only private/study.toml can tell whether the option changed.
    """
    old_private, new_private = read_full_options(old_folder), read_full_options(new_folder)
    option_changes, unknown_options = _compare_options(old, new, old_private, new_private)
    old_inputs, new_inputs = _shorten_hashes(old), _shorten_hashes(new)
    if old_private and new_private:  # the full options say all that a study file can
        old_inputs.pop("study file", None)
        new_inputs.pop("study file", None)

    sections = [
        ("versions", "Changed versions", _find_changes(old.versions, new.versions)),
        ("inputs", "Changed inputs (start of SHA-256)", _find_changes(old_inputs, new_inputs)),
        ("options", "Changed options", option_changes),
    ]
    columns = [ReportColumn(title, "left") for title in ("", "Old", "New")]
    blocks: list[Block] = []
    for anchor, title, changes in sections:
        if changes:
            rows = [[name, *values] for name, values in changes.items()]
            blocks.append(ReportTable(anchor, title, columns, rows, numbered=False))
    if unknown_options:
        names = ", ".join(unknown_options)
        blocks.append(Paragraph(f"Not compared, since private/study.toml is not in both folders: {names}."))
    return blocks


def read_full_options(folder: Path) -> dict[str, Any]:
    """Return the options in private/study.toml.

    The result is empty if the folder was shared without that file, or is of a version that kept none.
    """
    try:
        return tomllib.loads((folder / PRIVATE / FULL_OPTIONS).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _shorten_hashes(record: Record) -> dict[str, str]:
    return {source.role: source.sha256[:_HASH_DIGITS_SHOWN] for source in record.inputs}


def _find_changes(old: Mapping[str, str], new: Mapping[str, str]) -> _Changes:
    return {
        name: (old.get(name, _NOT_GIVEN), new.get(name, _NOT_GIVEN))
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def _compare_options(
    old: Record, new: Record, old_private: Mapping[str, Any], new_private: Mapping[str, Any]
) -> tuple[_Changes, list[str]]:
    """Return the options that changed, and the names of those that cannot be compared."""
    old_recorded = old.options | {"seed": old.seed}
    new_recorded = new.options | {"seed": new.seed}
    changes = {}
    unknown = []
    for name in old_recorded | new_recorded:
        old_value = _format_option(name, old_recorded, old_private)
        new_value = _format_option(name, new_recorded, new_private)
        is_given_in_both = _NOT_GIVEN not in (old_value, new_value)
        if is_given_in_both and None in (old_value, new_value):
            unknown.append(name)
        elif old_value != new_value:
            changes[name] = (old_value or _GIVEN, new_value or _GIVEN)
    return changes, unknown


def _format_option(name: str, recorded: Mapping[str, Any], private: Mapping[str, Any]) -> str | None:
    """Return an option of one folder as text to compare, or None if only a missing private/ could tell."""
    if name not in recorded:
        return _NOT_GIVEN
    if name in _FILE_OPTIONS:
        return _GIVEN
    if name in _OPTIONS_COMPARED_AS_RECORDED:
        value = recorded[name]
        if value in (PRIVATE_OPTION, "(a file)"):
            return _GIVEN
    else:
        value = private.get(name, recorded[name])
    if name not in private and not is_fully_published(value):
        return None
    if name == "families" and isinstance(value, str):  # a path, which depends on where the folder lies
        return _GIVEN
    if name == "ranked" and isinstance(value, dict):  # its keys may be readers' names
        return f"{[len(columns) for columns in value.values()]} later choices"
    # The order of a mapping's keys means nothing, nor does a key without a value.
    return json.dumps(_drop_none(value), ensure_ascii=False, sort_keys=True, default=str)


def _drop_none(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _drop_none(item) for key, item in value.items() if item is not None}
