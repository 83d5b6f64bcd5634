"""The options that differ between two output folders. Behind a placeholder, only private/ can tell."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clineval.results.published import PRIVATE_OPTION, is_known
from clineval.writers.record import FULL_OPTIONS, PRIVATE, Record

# Readers are compared by their key and files by their hashes, so a new name or place is no change.
_AS_RECORDED = ("readers", "aided", "template", "style")
_FILES = ("join", "costs", "codes", "locked", "earlier", "font")
_GIVEN, _NOT_GIVEN = "given", "not given"


def _as_text(value: Any) -> str:
    """The order of a mapping's keys means nothing, nor does a key without a value."""

    def stated(each: Any) -> Any:
        is_mapping = isinstance(each, dict)
        return {key: stated(item) for key, item in each.items() if item is not None} if is_mapping else each

    return json.dumps(stated(value), ensure_ascii=False, sort_keys=True, default=str)


def full_options(folder: Path) -> dict[str, Any]:
    """Empty where the folder was shared without them or is of a version that kept none."""
    try:
        return tomllib.loads((folder / PRIVATE / FULL_OPTIONS).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _value(name: str, recorded: Mapping[str, Any], typed: Mapping[str, Any]) -> str | None:
    """Return an option of one folder as text to compare, or None if only a missing private/ could tell."""
    if name not in recorded:
        return _NOT_GIVEN
    value = recorded[name] if name in _AS_RECORDED else typed.get(name, recorded[name])
    if name in _FILES or (name in _AS_RECORDED and value in (PRIVATE_OPTION, "(a file)")):
        return _GIVEN
    if name not in typed and not is_known(value):
        return None
    if name == "families" and isinstance(value, str):  # a path, which depends on where the folder lies
        return _GIVEN
    if name == "ranked" and isinstance(value, dict):  # its keys may be readers' names
        return f"{_as_text([len(later) for later in value.values()])} later choices"
    return _as_text(value)


def compare_options(
    folders: tuple[Path, Path], records: tuple[Record, Record]
) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """Return the old and new value of each option that changed, and the options that cannot be compared."""
    recorded = [record.options | {"seed": record.seed} for record in records]
    typed = list(map(full_options, folders))
    changed, unknown = {}, []
    for name in recorded[0] | recorded[1]:
        old, new = (_value(name, *each) for each in zip(recorded, typed, strict=True))
        if None in (old, new) and _NOT_GIVEN not in (old, new):
            unknown.append(name)
        elif old != new:
            changed[name] = old or _GIVEN, new or _GIVEN
    return changed, unknown
