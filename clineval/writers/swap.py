"""Exchange a folder's old files for new ones, and undo or clear away an exchange that was cut off."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from clineval.errors import InputError
from clineval.writers.ownership import blocker_of, recorded_files, unedited_files
from clineval.writers.record import PRIVATE, RECORD_NAME

# Inside the folder, so that files change places by renaming. Numbered, if a leftover has the name.
_SWAP = ".clineval-swap"


def leftover_swaps(folder: Path) -> list[Path]:
    """The swap folders of other runs. One that did not finish comes first, since it has the last report."""
    swaps = [
        path
        for path in folder.glob(f"{_SWAP}*")
        if re.fullmatch(r"(-\d+)?", path.name.removeprefix(_SWAP))
        and not blocker_of(folder, f"{path.name}/old")
        and not blocker_of(folder, f"{path.name}/new")
    ]
    return sorted(swaps, key=lambda swap: not (swap / "new" / RECORD_NAME).exists())


def put_back(swap: Path, inputs: Sequence[Path]) -> None:
    """Undo the moves of a killed run. A record moves last, so its place shows how far the run got."""
    folder, new, old = swap.parent, swap / "new", swap / "old"
    has_record = (folder / RECORD_NAME).exists()
    for name in [] if has_record else unedited_files(folder, new, inputs):
        _move_back(new / name, folder / name)
    for name in [*unedited_files(old, folder if has_record else old, inputs), RECORD_NAME]:
        if not blocker_of(folder, name):
            _move_back(folder / name, old / name)


def discard(swap: Path, inputs: Sequence[Path]) -> None:
    """Delete what is ours. The rest stays, as does what Windows holds open, for a later run to try again."""
    old = swap / "old"
    shutil.rmtree(swap / "new", ignore_errors=True)
    with suppress(OSError, InputError):
        for name in unedited_files(old, old, inputs):
            _remove_file(old / name)
        if not recorded_files(old, old):
            _remove_file(old / RECORD_NAME)
    for path, _, _ in os.walk(swap, topdown=False):
        _remove_if_empty(Path(path))


def swap_in(files: Mapping[str, bytes], folder: Path, earlier: Sequence[str]) -> Path:
    """Swap the files, and return the swap folder.

    Each step first says how to undo it, so that an interruption is safe anywhere.
    """
    candidates = (folder / (f"{_SWAP}-{number}" if number > 1 else _SWAP) for number in count(1))
    swap = next(path for path in candidates if not os.path.lexists(path))
    with ExitStack() as undo:
        swap.mkdir()
        undo.callback(_remove_if_empty, swap)
        undo.callback(shutil.rmtree, swap / "new", ignore_errors=True)
        for name, content in files.items():
            make_folder((swap / "new" / name).parent, undo)
            (swap / "new" / name).write_bytes(content)
        for name in earlier:
            _move(folder / name, swap / "old" / name, undo)
        for name in files:
            _move(swap / "new" / name, folder / name, undo)
        undo.pop_all()
    for parent in {(folder / name).parent for name in earlier}:
        _remove_if_empty(parent)
    _restrict(folder, [name for name in files if name.startswith(f"{PRIVATE}/")])
    return swap


def make_folder(path: Path, undo: ExitStack) -> None:
    if not path.is_dir():
        make_folder(path.parent, undo)
        undo.callback(_remove_if_empty, path)
        path.mkdir(mode=0o700 if path.name == PRIVATE else 0o777, exist_ok=True)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    make_folder(target.parent, undo)
    undo.callback(_move_back, source, target)
    source.rename(target)


def _move_back(source: Path, target: Path) -> None:
    if target.exists() and not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        target.rename(source)


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def _restrict(folder: Path, private_names: Sequence[str]) -> None:
    with suppress(OSError):  # memory sticks and some network drives have no permissions
        for name in private_names:
            (folder / PRIVATE).chmod(0o700)
            (folder / name).chmod(0o600)
