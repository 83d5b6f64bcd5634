"""The keys in private/: who Reader 1 is, and what a placeholder stands for. `diff` reads them too."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from clineval.flag_text import as_flags
from clineval.labels import label_key
from clineval.results.published import Withheld
from clineval.writers.excel import one_sheet
from clineval.writers.record import PRIVATE

READERS, DOCTORS, WITHHELD = "readers.xlsx", "doctors.xlsx", "withheld.xlsx"
_COLUMNS = ["In the report", "In the input"]
_LEFT_OUT = "(left out)"
_NUMBER = "0123456789)"  # that ends a placeholder, after its kind


def key_to_people(people: Mapping[str, str], title: str) -> bytes:
    return one_sheet(pd.DataFrame(list(people.items()), columns=_COLUMNS), title)


def key_to_placeholders(withheld: Iterable[Withheld]) -> bytes:
    rows = [(each.placeholder or _LEFT_OUT, each.text, each.why, as_flags(each.release)) for each in withheld]
    return one_sheet(pd.DataFrame(rows, columns=[*_COLUMNS, "Why", "To publish it"]), "Withheld")


def _read_key(folder: Path, name: str) -> dict[str, str]:
    """Empty where the folder was shared without it, or it is no longer as it was written."""
    try:
        with CalamineWorkbook.from_path(folder / PRIVATE / name) as workbook:
            rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    except (CalamineError, OSError):
        return {}
    if not rows or rows[0][:2] != _COLUMNS:
        return {}
    return {str(row[0]): str(row[1]) for row in rows[1:] if row[0] and row[0] != _LEFT_OUT}


def same_readers(old: Path, new: Path) -> dict[str, str | None] | None:
    """Each old reader's number in the new folder, or None for one who left. None without both keys."""
    before, after = _read_key(old, READERS), _read_key(new, READERS)
    numbers = {label_key(person): number for number, person in after.items()}
    matched = {number: numbers.get(label_key(person)) for number, person in before.items()}
    return matched if before and after else None


def read_placeholders(folder: Path) -> dict[str, str]:
    """Return what each placeholder of a folder stands for, as far as its private/ tells."""
    return _read_key(folder, WITHHELD)


def same_placeholders(old: Path, new: Path) -> dict[str, str]:
    """What the new folder says for each text that either withholds. Empty unless both have private/."""
    if not all((folder / PRIVATE).is_dir() for folder in (old, new)):
        return {}
    before, after = read_placeholders(old), read_placeholders(new)
    now = {(placeholder.rstrip(_NUMBER), text): placeholder for placeholder, text in after.items()}
    newly_withheld = {text: placeholder for placeholder, text in after.items()}
    return newly_withheld | {was: now.get((was.rstrip(_NUMBER), text), text) for was, text in before.items()}
