"""Copies of the dropped files, which only the user can read."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from clineval.errors import InputError
from clineval.inputs.tables.paths import MAX_FILES

MEGABYTE = 1_000_000
MAX_DROP, MAX_IN_ALL = 500 * MEGABYTE, 2000 * MEGABYTE
MAX_REQUEST = MAX_DROP + MEGABYTE  # with room for the names of the files
TOO_LARGE = (
    f"One drop may have {MAX_DROP // MEGABYTE} MB and {MAX_FILES:,} files. For more, name the files when you "
    "start the page, as in: clineval app cases.csv"
)

Upload = tuple[str, IO[bytes]]  # its name, after those of any folders that were dropped with it


def parts_of(name: str) -> list[str]:
    parts = re.split(r"[/\\]", name)
    if any(not part.strip(". ") or re.search(r"^[A-Za-z]:|[\x00-\x1f]", part) for part in parts):
        raise InputError(f'"{name}" cannot be the name of a file here. Rename it, and drop it again.')
    return parts


def _linked(source: Path, target: Path, but: Sequence[str] = ()) -> Path:
    shutil.copytree(
        source,
        target,
        ignore=lambda parent, _: but if Path(parent) == source else (),
        copy_function=os.link,
        dirs_exist_ok=True,
    )
    return target


class Uploads:
    """Every change makes a new folder, of links to the files that stay, so that it can be undone."""

    def __init__(self, root: Path) -> None:
        self._root, self._bytes = root, 0

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def without(self, folder: Path, names: Sequence[str]) -> Path:
        """`names` are of files or folders at the top."""
        return _linked(folder, self.new_folder(), names)

    def with_files(self, folder: Path, sources: Mapping[str, Path]) -> Path:
        """Return a folder like this one, with each file or folder at its path, in place of what was there."""
        new = _linked(folder, self.new_folder())
        for name, source in sources.items():
            target = new / name
            if target.is_dir():
                shutil.rmtree(target)
            target.unlink(missing_ok=True)
            if source.is_dir():
                _linked(source, target)
            else:
                os.link(source, target)
        return new

    def stored(self, uploads: Sequence[Upload]) -> Path:
        """In a folder of their own."""
        named = {Path(*parts_of(name)): content for name, content in uploads}
        if len(named) < len(uploads):
            raise InputError("Two of these files have the same name. Drop their folder, or rename one.")
        size = sum(content.seek(0, os.SEEK_END) for content in named.values())
        if self._bytes + size > MAX_IN_ALL:
            raise InputError(
                f"The page holds at most {MAX_IN_ALL // MEGABYTE:,} MB of files, with those kept for Undo. "
                "Save the study file, and start clineval app again."
            )
        new = self.new_folder()
        for path, content in named.items():
            content.seek(0)
            try:
                (new / path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with open(new / path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
                    shutil.copyfileobj(content, copy)
            except OSError as error:
                shutil.rmtree(new)
                raise InputError(f"{path.name} could not be copied: {error.strerror}.") from None
        self._bytes += size
        return new
