"""The options that differ between two output folders. Behind a placeholder, only private/ can tell."""

import json
import tomllib
from pathlib import Path
from typing import Any

from clineval.writers.record import FULL_OPTIONS, PRIVATE, Record

# Readers are compared by their key and files by their hashes, so a new name or place is no change.
_AS_RECORDED = (
    "readers",
    "aided",
    "ranked",
    "join",
    "costs",
    "template",
    "style",
    "codes",
    "locked",
    "earlier",
)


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


def changed_options(folders: tuple[Path, Path], records: tuple[Record, Record]) -> dict[str, tuple[str, str]]:
    """Each option's old and new value, as typed where that is known."""
    recorded = [record.options | {"seed": record.seed} for record in records]
    full = list(map(full_options, folders))
    for options in full:
        if isinstance(options.get("families"), str):  # a path, which depends on where the folder lies
            del options["families"]
    changed = {}
    for name in recorded[0] | recorded[1]:
        public = [_as_text(each[name]) if name in each else "not given" for each in recorded]
        typed = [
            _as_text(each[name]) if name in each and name not in _AS_RECORDED else fallback
            for each, fallback in zip(full, public, strict=True)
        ]
        if typed[0] != typed[1] and (all(full) or public[0] != public[1]):
            changed[name] = typed[0], typed[1]
    return changed
