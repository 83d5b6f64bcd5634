"""The output folder changes all at once or not at all, and only our own unedited files are replaced."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clineval.errors import InputError
from clineval.writers.record import RECORD_NAME, Record, file_hash, read_record, write_record

PRIVATE = "private"
# Inside the folder, so that files change places by renaming. Making it also shuts out a second run.
_SWAP = ".clineval-swap"


def check_folder(folder: Path, names: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
    """Raise InputError now if a report that holds these files could not be written. Changes nothing."""
    try:
        _replaceable(folder, [*names, RECORD_NAME], list(inputs))
    except OSError as error:
        raise _refusal(folder, error) from error


@contextmanager
def output_folder(folder: Path, record: Record, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a directory to write into, which has an empty private/.

    On success its files, and the record with their hashes, take the place of the earlier report.
    """
    with tempfile.TemporaryDirectory(prefix="clineval-", ignore_cleanup_errors=True) as temporary:
        staging = Path(temporary)
        (staging / PRIVATE).mkdir()
        try:
            yield staging
            files = {
                path.relative_to(staging).as_posix(): path for path in staging.rglob("*") if path.is_file()
            }
            outputs = {name: file_hash(files[name]) for name in sorted(files)}
            write_record(record.model_copy(update={"outputs": outputs}), staging)
            names = [*outputs, RECORD_NAME]
            _commit(staging, folder, names, _replaceable(folder, names, list(inputs)))
        except OSError as error:
            raise _refusal(folder, error) from error


def _refusal(folder: Path, error: OSError) -> InputError:
    which = f" ({Path(error.filename).name})" if error.filename else ""
    return InputError(
        f"The report could not be written to {folder}: {error.strerror or error}{which}. Close any of its "
        "files that are open in another program, and check that the disk has room and you may write there."
    )


def _replaceable(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> list[str]:
    """The files of the earlier report, once it is certain that nothing of the user's is in the way."""
    _check_place(folder)
    hashes = _earlier_outputs(folder)
    earlier = [*hashes, RECORD_NAME] if (folder / RECORD_NAME).exists() else []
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


def _check_place(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the report. Choose another output folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Choose another output folder.")
    if (folder / _SWAP).exists():
        raise InputError(
            f"Another run is writing to {folder}, or one was cut off while it replaced the files. If none is "
            f"running, delete {folder / _SWAP} (its folder old holds files of the earlier report) "
            "and run again."
        )


def _earlier_outputs(folder: Path) -> dict[str, str]:
    """The recorded files that are still there. A path that leads out of the folder is not ours."""
    if not (folder / RECORD_NAME).exists():
        return {}
    return {
        name: sha256
        for name, sha256 in read_record(folder).outputs.items()
        if not Path(name).anchor
        and ".." not in Path(name).parts
        and not _blocker(folder, name)
        and (folder / name).is_file()
    }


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


def _commit(staging: Path, folder: Path, names: Sequence[str], earlier: Sequence[str]) -> None:
    """Swap the files. Each step first says how to undo it, so that an interruption is safe anywhere."""
    swap = folder / _SWAP
    with ExitStack() as undo:
        _make_folder(folder, undo)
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
    shutil.rmtree(swap, ignore_errors=True)
    for parent in {(folder / name).parent for name in earlier}:
        _remove_if_empty(parent)
    _restrict(folder, [name for name in names if name.startswith(f"{PRIVATE}/")])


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
        target.rename(source)


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def _restrict(folder: Path, private_names: Sequence[str]) -> None:
    with suppress(OSError):  # memory sticks and some network drives have no permissions
        for name in private_names:
            (folder / PRIVATE).chmod(0o700)
            (folder / name).chmod(0o600)
