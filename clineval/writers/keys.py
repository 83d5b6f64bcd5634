"""Write and read the keys in private/, which say who Reader 1 is and what a placeholder stands for."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from clineval.core.flags import format_flags
from clineval.core.labels import normalise_label
from clineval.results.finished import Withheld
from clineval.writers.excel import frame_to_xlsx
from clineval.writers.record import PRIVATE

READERS = "readers.xlsx"
DOCTORS = "doctors.xlsx"
WITHHELD = "withheld.xlsx"
_COLUMNS = ["In the report", "In the input"]
_LEFT_OUT = "(left out)"


def build_people_key(people: Mapping[str, str], title: str) -> bytes:
    """Return a workbook that lists each published name, such as "Reader 1", beside the real one."""
    return frame_to_xlsx(pd.DataFrame(list(people.items()), columns=_COLUMNS), title)


def build_placeholder_key(withheld: Iterable[Withheld]) -> bytes:
    """Return a workbook that lists each withheld text, its placeholder, why, and how to publish it."""
    rows = [
        (item.placeholder or _LEFT_OUT, item.text, item.reason, format_flags(item.release_options))
        for item in withheld
    ]
    return frame_to_xlsx(pd.DataFrame(rows, columns=[*_COLUMNS, "Why", "To publish it"]), "Withheld")


def read_placeholders(folder: Path) -> dict[str, str]:
    """Return what each placeholder of an output folder stands for, as far as its private/ tells."""
    return _read_key(folder, WITHHELD)


def match_readers(old: Path, new: Path) -> dict[str, str | None] | None:
    """Return each old reader's published name in the new folder, which is None for one who has left.

    The whole result is None unless both folders have their key.
    """
    old_key, new_key = _read_key(old, READERS), _read_key(new, READERS)
    if not old_key or not new_key:
        return None
    new_names = {normalise_label(person): name for name, person in new_key.items()}
    return {name: new_names.get(normalise_label(person)) for name, person in old_key.items()}


def match_placeholders(old: Path, new: Path) -> dict[str, str]:
    """Map what the old folder prints to what the new one does, for each text that either withholds.

    The result is empty unless both folders have private/.
    """
    if not all((folder / PRIVATE).is_dir() for folder in (old, new)):
        return {}
    old_key, new_key = read_placeholders(old), read_placeholders(new)
    matches = {text: placeholder for placeholder, text in new_key.items()}
    # One text may be withheld twice, as a label and as a group, so the kind of placeholder must match too.
    new_placeholders = {
        (_strip_number(placeholder), text): placeholder for placeholder, text in new_key.items()
    }
    for placeholder, text in old_key.items():
        matches[placeholder] = new_placeholders.get((_strip_number(placeholder), text), text)
    return matches


def _strip_number(placeholder: str) -> str:
    return placeholder.rstrip("0123456789)")


def _read_key(folder: Path, file_name: str) -> dict[str, str]:
    """Return a key, or {} if the folder was shared without it or it is no longer as it was written."""
    try:
        with CalamineWorkbook.from_path(folder / PRIVATE / file_name) as workbook:
            rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    except (CalamineError, OSError):
        return {}
    if not rows or rows[0][:2] != _COLUMNS:
        return {}
    return {str(row[0]): str(row[1]) for row in rows[1:] if row[0] and row[0] != _LEFT_OUT}
