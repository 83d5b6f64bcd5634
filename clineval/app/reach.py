"""The files that the page may read: those that were dropped, and those named when it was started.

A path among the options is never opened as it stands. It only chooses among these files.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clineval.bundled import STYLES, TEMPLATES
from clineval.data_files import bundled_names, read
from clineval.errors import InputError, Problem
from clineval.inputs.study_file import paths_in, with_paths
from clineval.inputs.tables.paths import BOOK_AND_SHEET, files_of
from clineval.templates import Template, bundled_checklists


def file_name(path: str) -> str:
    """As written on any system."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _named_files(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """These options take a name or a file, and would open a file of any ending."""
    is_a_name = {
        "template": lambda text: text.lower() in bundled_names(TEMPLATES),
        "style": lambda text: text.lower() in bundled_names(STYLES),
        "font": lambda text: not re.search(r"[/\\:]", text) and not os.path.exists(text),  # noqa: PTH110
    }
    return [
        (name, options[name]) for name in is_a_name if name in options and not is_a_name[name](options[name])
    ]


def files_in(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each file as it is written, after its option."""
    return list(dict.fromkeys([*paths_in(options), *_named_files(options)]))


@dataclass(frozen=True)
class Reach:
    folder: Path  # of the dropped files
    trusted: frozenset[str] = frozenset()  # paths from the command line, or from a study file named there
    home: Path | None = None  # where a saved study file belongs, if any paths are trusted

    def is_in_place(self, written: str) -> bool:
        """Tell whether a path is read from the user's disk, and not from a dropped copy."""
        book = BOOK_AND_SHEET.fullmatch(written)
        return written in self.trusted or (book is not None and book[1] in self.trusted)

    def find(self, written: str) -> str | None:
        """A browser does not tell where a file came from, so the longest ending of the path that fits."""
        if self.is_in_place(written):
            return written
        parts: list[str] = []
        for part in re.split(r"[/\\]", written):
            leaves = not part.strip(". ") or re.match("[A-Za-z]:", part)
            parts = parts if part in ("", ".") else [] if leaves else [*parts, part]
        for path in (self.folder.joinpath(*parts[start:]) for start in range(len(parts))):
            with suppress(InputError, OSError, ValueError):
                if path.is_dir() or files_of(path, ())[0].path.is_file():
                    return str(path)
        return None

    def opened(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with the paths to read. It is an error if one is out of reach."""
        found, problems = dict[str, str](), []
        for _, written in files_in(options):
            if (path := self.find(written)) is None:
                name = BOOK_AND_SHEET.sub(r"\1", file_name(written))
                problems.append(Problem(f"The study needs {name}. Drop it on this page.", "table"))
            elif twin := next((each for each in found if each != written and found[each] == path), None):
                message = f"{twin} and {written} have the same name. Drop the folders that hold them."
                problems.append(Problem(message, "table"))
            else:
                found[written] = path
        if problems:
            raise InputError(*dict.fromkeys(problems))
        opened = with_paths(options, found.__getitem__)
        opened |= {option: found[written] for option, written in _named_files(options)}
        if options.get("template") in found.keys() - self.trusted:
            _check_checklists(Path(opened["template"]))
        return opened

    def as_written(self, opened: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """The reverse, for options that a reading hands back."""
        written = {self.find(text): text for _, text in files_in(options)}
        return with_paths(opened, lambda path: written.get(path, path))

    def make_portable(self, written: str) -> str:
        """Return a path as it is saved: relative to `home`, so that a copied project reads its own files."""
        if self.home and Path(written).is_relative_to(self.home):
            return Path(written).relative_to(self.home).as_posix()
        return written

    def shorten(self, path: Path) -> str:
        """Return the path of a dropped file as it was dropped, and any other in full."""
        return path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else str(path)

    def without_our_folder(self, text: str) -> str:
        return text.replace(f"{self.folder}{os.sep}", "")


def _check_checklists(template: Path) -> None:
    """A template names files too."""
    for name in read(Template, "template", template).checklists:
        if name.lower() not in bundled_checklists() and (file_name(name) != name or ":" in name):
            raise InputError(
                f"The template {template.name} names the checklist {name}. Give it the file's name alone, "
                "and drop both on this page.",
                option="table",
            )
