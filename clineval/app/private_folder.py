"""The page's temporary folder, which only the user can read, and the copies of dropped files in it."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from clineval.core.errors import InputError
from clineval.inputs.tables.files import MAX_FILES

MEGABYTE = 1_000_000
MAX_DROP_BYTES = 500 * MEGABYTE
MAX_TOTAL_BYTES = 2000 * MEGABYTE
MAX_REQUEST_BYTES = MAX_DROP_BYTES + MEGABYTE  # with room for the names of the files
DROP_TOO_LARGE = (
    f"One drop may have {MAX_DROP_BYTES // MEGABYTE} MB and {MAX_FILES:,} files. For more, name the files "
    "when you start the page, as in: clineval app cases.csv"
)

_FOLDER_PREFIX = "clineval-app-"
_IN_USE_FILE = "in-use"
_SOFT_LOCK_FILE = "soft-lock"
_LOCKS_UNSUPPORTED = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)

Upload = tuple[str, IO[bytes]]  # the file's name, after any folders that were dropped with it, and content


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a folder that only the user can read. It is locked, so that another page leaves it alone.

    It is removed at exit or, if the page was killed, at the next start.
    """
    _remove_abandoned_folders()
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary))
        try:
            stack.enter_context(_make_system_lock(folder))
        except OSError as error:
            if error.errno not in _LOCKS_UNSUPPORTED:
                raise
            # Second best: it knows a dead page by the computer's name, which a laptop may change.
            stack.enter_context(SoftFileLock(folder / _SOFT_LOCK_FILE))
        (folder / _IN_USE_FILE).touch()
        yield folder


def _make_system_lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock", fallback_to_soft=False)


def _remove_abandoned_folders() -> None:
    """Remove each folder whose lock can be taken, which shows that its page is dead."""
    for marker in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*/{_IN_USE_FILE}"):
        folder = marker.parent
        with suppress(OSError, Timeout):
            is_soft = (folder / _SOFT_LOCK_FILE).exists()
            lock = SoftFileLock(folder / _SOFT_LOCK_FILE) if is_soft else _make_system_lock(folder)
            lock.acquire(timeout=0.1)  # the first attempt may only clear a dead page's soft lock
            lock.release()
            shutil.rmtree(folder)


class UploadStore:
    """The copies of dropped files, in folders that never change.

    Every change makes a new folder, of hard links to the files that stay, so that it can be undone.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._total_bytes = 0

    def create_folder(self) -> Path:
        """Create an empty folder and return it."""
        return Path(tempfile.mkdtemp(dir=self._root))

    def copy_without(self, folder: Path, name: str) -> Path:
        """Return a copy of the folder without one of the files or folders at its top level."""
        copy = self.create_folder()
        _link_tree(folder, copy, skip=[name])
        return copy

    def copy_with(self, folder: Path, sources: Mapping[str, Path]) -> Path:
        """Return a copy of the folder with each source at its relative path, in place of what was there."""
        copy = self.create_folder()
        _link_tree(folder, copy)
        for name, source in sources.items():
            target = copy / name
            if target.is_dir():
                shutil.rmtree(target)
            target.unlink(missing_ok=True)
            if source.is_dir():
                _link_tree(source, target)
            else:
                os.link(source, target)
        return copy

    def save(self, uploads: Sequence[Upload]) -> Path:
        """Write the files of one drop into a new folder, and return it."""
        contents = {_parse_upload_name(name): content for name, content in uploads}
        if len(contents) < len(uploads):
            raise InputError("Two of these files have the same name. Drop their folder, or rename one.")
        size = sum(content.seek(0, os.SEEK_END) for content in contents.values())
        if self._total_bytes + size > MAX_TOTAL_BYTES:
            raise InputError(
                f"The page holds at most {MAX_TOTAL_BYTES // MEGABYTE:,} MB of files, with those kept for "
                "Undo. Save the study file, and start clineval app again."
            )
        folder = self.create_folder()
        for path, content in contents.items():
            content.seek(0)
            try:
                _write_private_file(folder / path, content)
            except OSError as error:
                shutil.rmtree(folder)
                raise InputError(f"{path.name} could not be copied: {error.strerror}.") from None
        self._total_bytes += size
        return folder


def _parse_upload_name(name: str) -> Path:
    """Return the name as a relative path. Raise if it could lead out of its folder."""
    parts = re.split(r"[/\\]", name)
    if any(not part.strip(". ") or re.search(r"^[A-Za-z]:|[\x00-\x1f]", part) for part in parts):
        raise InputError(f'"{name}" cannot be the name of a file here. Rename it, and drop it again.')
    return Path(*parts)


def _write_private_file(path: Path, content: IO[bytes]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        shutil.copyfileobj(content, file)


def _link_tree(source: Path, target: Path, skip: Sequence[str] = ()) -> None:
    """Copy a folder as hard links. `skip` names entries at its top level."""
    shutil.copytree(
        source,
        target,
        ignore=lambda parent, _: skip if Path(parent) == source else (),
        copy_function=os.link,
        dirs_exist_ok=True,
    )
