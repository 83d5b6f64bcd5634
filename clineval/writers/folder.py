"""The output folder changes all at once or not at all, and only our own unedited files are replaced."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from clineval.errors import InputError, about
from clineval.writers.record import RECORD_NAME, Record, file_hash, read_record, write_record

PRIVATE = "private"
# Inside the folder, so that files change places by renaming. Numbered, if a leftover has the name.
_SWAP = ".clineval-swap"
# The system frees it when its run dies, which tells a leftover from the work of another run.
_LOCK = ".clineval-lock"
_WAIT_SECONDS = 30


def check_folder(folder: Path, names: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
    """Raise InputError now if a report that holds these files could not be written. Changes nothing."""
    with _refusing(folder):
        _check_place(folder)
        # In the middle of a swap, the files can be judged only once they have been put back.
        if (folder / RECORD_NAME).exists() or not _leftovers(folder):
            _replaceable(folder, [*names, RECORD_NAME], list(inputs))


@contextmanager
def output_folder(folder: Path, record: Record, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a directory to write into, which has an empty private/.

    On success its files, and the record with their hashes, take the place of the earlier report.
    """
    with tempfile.TemporaryDirectory(prefix="clineval-", ignore_cleanup_errors=True) as temporary:
        staging = Path(temporary)
        (staging / PRIVATE).mkdir()
        with _refusing(folder):
            yield staging
            files = {
                path.relative_to(staging).as_posix(): path for path in staging.rglob("*") if path.is_file()
            }
            outputs = {name: file_hash(files[name]) for name in sorted(files)}
            write_record(record.model_copy(update={"outputs": outputs}), staging)
            _install(staging, folder, [*outputs, RECORD_NAME], list(inputs))


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another output folder.",
            option="output",
        ) from None
    except OSError as error:
        which = f" ({Path(error.filename).name})" if error.filename else ""
        raise InputError(
            f"The report could not be written to {folder}: {error.strerror or error}{which}. Close any of "
            "its files that are open in another program, and check that the disk has room and you may "
            "write there.",
            option="output",
        ) from error


def _install(staging: Path, folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> None:
    _check_place(folder)
    with ExitStack() as tidy:
        _make_folder(folder, tidy)
        tidy.enter_context(FileLock(folder / _LOCK, timeout=_WAIT_SECONDS))
        if os.name != "nt":  # there, releasing it deletes it
            # While it is still held: after that, it may be another run's.
            tidy.callback(_remove_file, folder / _LOCK)
        leftovers = _leftovers(folder)
        for swap in leftovers:
            _put_back(swap, inputs)
        earlier = _replaceable(folder, names, inputs)
        for swap in leftovers:
            _discard(swap, inputs)
        _discard(_commit(staging, folder, names, earlier), inputs)


@about("output")
def _replaceable(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> list[str]:
    """The files of the earlier report, once it is certain that nothing of the user's is in the way."""
    has_report = (folder / RECORD_NAME).exists()
    hashes = _recorded(folder, folder) if has_report else {}
    earlier = [*hashes, RECORD_NAME] if has_report else []
    problems = []
    for name in earlier:
        if _is_among(folder / name, inputs):
            problems.append(f"{folder / name} is an input of this run, and would be replaced.")
        elif name in hashes and file_hash(folder / name) != hashes[name]:
            problems.append(
                f"{folder / name} was edited after clineval wrote it, and the edits would be lost."
            )
    ours = [folder / name for name in earlier]
    for name in names:
        path = folder / name
        if blocker := _blocker(folder, name):
            problems.append(f"{blocker} is a link or a file, where the report needs its own.")
        elif path.exists() and not _is_among(path, ours):
            what = "is an input of this run" if _is_among(path, inputs) else "was not written by clineval"
            problems.append(f"{path} {what}, and would be overwritten.")
    if problems:
        remedy = "Move or rename it, or choose another output folder."
        raise InputError(*(f"{problem} {remedy}" for problem in dict.fromkeys(problems)))
    return earlier


@about("output")
def _check_place(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the report. Choose another output folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Choose another output folder.")


def _recorded(folder: Path, record_folder: Path) -> dict[str, str]:
    """The files in `folder` that a record lists. A path that leads out of the folder is not ours."""
    return {
        name: sha256
        for name, sha256 in read_record(record_folder).outputs.items()
        if not Path(name).anchor
        and ".." not in Path(name).parts
        and not _blocker(folder, name)
        and (folder / name).is_file()
    }


def _unedited(folder: Path, record_folder: Path, inputs: Sequence[Path]) -> list[str]:
    """The files that are provably ours: none, if the record is missing or was cut short."""
    names = []
    with suppress(InputError):
        for name, sha256 in _recorded(folder, record_folder).items():
            with suppress(OSError):  # Windows may not even let an open file be read
                if file_hash(folder / name) == sha256 and not _is_among(folder / name, inputs):
                    names.append(name)
    return names


def _blocker(folder: Path, name: str) -> Path | None:
    """A link on the way to a file, which could lead anywhere, or a file where a folder belongs."""
    path = folder
    for part in Path(name).parts:
        path /= part
        leaves = not path.resolve().is_relative_to(folder.resolve())  # as a junction on Windows may
        if path.is_symlink() or leaves or (path.is_file() and path != folder / name):
            return path
    return None


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _leftovers(folder: Path) -> list[Path]:
    """The swap folders of other runs. One that did not finish comes first, since it has the last report."""
    swaps = [
        path
        for path in folder.glob(f"{_SWAP}*")
        if re.fullmatch(r"(-\d+)?", path.name.removeprefix(_SWAP))
        and not _blocker(folder, f"{path.name}/old")
        and not _blocker(folder, f"{path.name}/new")
    ]
    return sorted(swaps, key=lambda swap: not (swap / "new" / RECORD_NAME).exists())


def _put_back(swap: Path, inputs: Sequence[Path]) -> None:
    """Undo the moves of a killed run. A record moves last, so its place shows how far the run got."""
    folder, new, old = swap.parent, swap / "new", swap / "old"
    has_record = (folder / RECORD_NAME).exists()
    for name in [] if has_record else _unedited(folder, new, inputs):
        _move_back(new / name, folder / name)
    for name in [*_unedited(old, folder if has_record else old, inputs), RECORD_NAME]:
        if not _blocker(folder, name):
            _move_back(folder / name, old / name)


def _discard(swap: Path, inputs: Sequence[Path]) -> None:
    """Delete what is ours. The rest stays, as does what Windows holds open, for a later run to try again."""
    old = swap / "old"
    shutil.rmtree(swap / "new", ignore_errors=True)
    with suppress(OSError, InputError):
        for name in _unedited(old, old, inputs):
            _remove_file(old / name)
        if not _recorded(old, old):
            _remove_file(old / RECORD_NAME)
    for path, _, _ in os.walk(swap, topdown=False):
        _remove_if_empty(Path(path))


def _commit(staging: Path, folder: Path, names: Sequence[str], earlier: Sequence[str]) -> Path:
    """Swap the files, and return the swap folder.

    Each step first says how to undo it, so that an interruption is safe anywhere.
    """
    candidates = (folder / (f"{_SWAP}-{number}" if number > 1 else _SWAP) for number in count(1))
    swap = next(path for path in candidates if not os.path.lexists(path))
    with ExitStack() as undo:
        swap.mkdir()
        undo.callback(_remove_if_empty, swap)
        undo.callback(shutil.rmtree, swap / "new", ignore_errors=True)
        for name in names:
            _make_folder((swap / "new" / name).parent, undo)
            shutil.copyfile(staging / name, swap / "new" / name)
        for name in earlier:
            _move(folder / name, swap / "old" / name, undo)
        for name in names:
            _move(swap / "new" / name, folder / name, undo)
        undo.pop_all()
    for parent in {(folder / name).parent for name in earlier}:
        _remove_if_empty(parent)
    _restrict(folder, [name for name in names if name.startswith(f"{PRIVATE}/")])
    return swap


def _make_folder(path: Path, undo: ExitStack) -> None:
    if not path.is_dir():
        _make_folder(path.parent, undo)
        undo.callback(_remove_if_empty, path)
        path.mkdir(mode=0o700 if path.name == PRIVATE else 0o777, exist_ok=True)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    _make_folder(target.parent, undo)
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
