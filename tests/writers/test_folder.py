import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import SoftFileLock

from clineval.core.errors import InputError
from clineval.writers.folder import check_folder, stage_output
from tests.writers.samples import record

RECORD = record({"level": 0.95}, 7, "a" * 64)
FIRST = {"appendix.pdf": "old", "figures/one.svg": "old", "private/errors.xlsx": "patient-17"}
SECOND = {"appendix.pdf": "new", "results.csv": "new", "tables/two.csv": "new"}
THIRD = {"appendix.pdf": "newest", "methods.txt": "newest"}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")


def write(folder, files, inputs=(), failure=None):
    public = {name: text for name, text in files.items() if not name.startswith("private/")}
    private = {name.removeprefix("private/"): files[name].encode() for name in files.keys() - public}
    with stage_output(folder, RECORD, private, inputs) as staging:
        for name, text in public.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)
        if failure:
            raise failure


def state(folder):
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in folder.rglob("*")}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", FIRST)
    return tmp_path / "out"


def test_record_holds_hashes(out):
    text = (out / "record.json").read_text()
    record = json.loads(text)
    assert (record["format"], record["seed"], record["options"]) == (1, 7, {"level": 0.95})
    assert record["inputs"] == [{"role": "table", "sha256": "a" * 64}]
    assert record["outputs"] == {name: hashlib.sha256(FIRST[name].encode()).hexdigest() for name in FIRST}
    assert {"clineval", "Python", "numpy"} <= set(record["versions"])


def test_a_rerun_removes_our_stale_files_and_keeps_the_users(out):
    (out / "private/notes.txt").write_text("mine")
    write(out, SECOND)
    assert set(state(out)) == {*SECOND, "tables", "record.json", "private", "private/notes.txt"}
    assert (out / "appendix.pdf").read_text() == "new"


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failed_run_changes_nothing(out, tmp_path, failure):
    before = state(tmp_path)
    for folder in (out, tmp_path / "new" / "deeper"):
        with pytest.raises(failure):
            write(folder, SECOND, failure=failure)
    assert state(tmp_path) == before


@pytest.mark.parametrize(("target", "moves"), [("out", 8), ("new/deeper", 4)])
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failure_at_any_move_is_undone(out, tmp_path, monkeypatch, target, moves, interrupted):
    before, rename = state(tmp_path), Path.rename
    countdown = 0

    def rename_or_fail(source, destination):
        nonlocal countdown
        countdown -= 1
        if countdown == 0 and not interrupted:
            raise PermissionError(13, "The file is in use", str(source))
        rename(source, destination)
        if countdown == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    for move in range(1, moves + 1):
        countdown = move
        with (
            pytest.raises(KeyboardInterrupt) if interrupted else pytest.raises(InputError, match="Close any")
        ):
            write(tmp_path / target, SECOND)
        assert state(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "text", "is_input", "message"),
    [
        ("appendix.pdf", "annotated", False, "was edited"),
        ("private/errors.xlsx", "reviewed", False, "was edited"),
        ("results.csv", "mine", False, "not written by clineval"),
        ("results.csv", "mine", True, "is an input"),
        ("figures/one.svg", "old", True, "is an input"),
        ("record.json", '{"mine": 1}', False, "not written by clineval"),
        ("tables", "mine", False, "is a link or a file"),
    ],
)
def test_a_file_of_the_users_stops_the_run(out, name, text, is_input, message):
    (out / name).write_text(text)
    before, inputs = state(out), [out / name] if is_input else []
    with pytest.raises(InputError, match=message):
        check_folder(out, SECOND, inputs)
    with pytest.raises(InputError, match=message):
        write(out, SECOND, inputs)
    assert state(out) == before


def test_the_check_makes_nothing_and_refuses_a_file(out, tmp_path):
    check_folder(tmp_path / "new", SECOND)
    assert not (tmp_path / "new").exists()
    with pytest.raises(InputError, match="is a file"):
        check_folder(out / "appendix.pdf" / "inner")


def simulate_kill(folder, moves):
    """Leave what a run leaves that dies after so many moves, on its way from any report to SECOND."""
    new, old = folder / ".clineval-swap/new", folder / ".clineval-swap/old"
    earlier = [*FIRST, "record.json"] if (folder / "record.json").exists() else []
    write(new, SECOND)
    steps = [(folder / name, old / name) for name in earlier]
    steps += [(new / name, folder / name) for name in (*SECOND, "record.json")]
    for source, target in steps[:moves]:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)


@pytest.fixture(scope="module")
def dead_lock(tmp_path_factory):
    """The content of a lock whose process died holding it."""
    path = tmp_path_factory.mktemp("killed") / "lock"
    code = "import filelock, os, sys\nwith filelock.SoftFileLock(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", code, path], check=True)
    return path.read_bytes()


def files(folder):
    return {name: text for name, text in state(folder).items() if text is not False and name != "record.json"}


@pytest.mark.parametrize(("target", "moves"), [("out", n) for n in range(9)] + [("new", n) for n in range(5)])
def test_a_killed_run_does_not_block_the_next(out, tmp_path, dead_lock, target, moves):
    folder = tmp_path / target
    simulate_kill(folder, moves)
    (folder / "notes.txt").write_text("mine")
    (folder / ".clineval-writing").write_bytes(dead_lock)
    before = state(folder)
    check_folder(folder, [*SECOND, *THIRD])
    assert state(folder) == before
    write(folder, THIRD)
    assert files(folder) == THIRD | {"notes.txt": "mine"}
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize("moves", range(9))
def test_the_report_is_whole_again_even_if_the_next_run_is_refused(out, moves):
    simulate_kill(out, moves)
    (out / "methods.txt").write_text("mine")
    with pytest.raises(InputError, match="not written by clineval") as caught:
        write(out, THIRD)
    assert caught.value.problems[0].option == "output"
    whole = SECOND if moves == 8 else FIRST
    assert {name: text for name, text in files(out).items() if name[0] != "."} == whole | {
        "methods.txt": "mine"
    }
    assert set(json.loads((out / "record.json").read_text())["outputs"]) == set(whole)


@pytest.mark.parametrize("moves", [1, 4, 6, 8])
def test_the_users_files_in_a_leftover_stay(out, moves):
    simulate_kill(out, moves)
    mine = {".clineval-swap/old/appendix.pdf": "annotated", ".clineval-swap/old/notes.txt": "mine"}
    for name, text in mine.items():
        (out / name).write_text(text)
    for _ in range(2):
        write(out, THIRD)
        assert {name: text for name, text in files(out).items() if "record" not in name} == THIRD | mine


def test_a_file_edited_after_the_kill_stops_the_run(out):
    simulate_kill(out, 5)
    (out / "appendix.pdf").write_text("annotated")
    with pytest.raises(InputError, match="was edited"):
        write(out, THIRD)
    (out / "appendix.pdf").rename(out / "mine.pdf")
    write(out, THIRD)
    assert files(out) == THIRD | {"mine.pdf": "annotated"}


def test_a_run_killed_while_copying_does_not_block(tmp_path):
    simulate_kill(tmp_path, 0)
    (tmp_path / ".clineval-swap/new/record.json").write_text('{"form')
    write(tmp_path, THIRD)
    assert files(tmp_path) == THIRD


def test_a_leftover_that_cannot_be_deleted_does_not_block(out, monkeypatch):
    unlink = Path.unlink

    def held_open(path):
        if path.name == "errors.xlsx":
            raise PermissionError(13, "The file is in use", str(path))
        unlink(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", held_open)
        write(out, SECOND)
        write(out, THIRD)
    assert (out / ".clineval-swap/old/private/errors.xlsx").exists()
    write(out, THIRD)
    assert files(out) == THIRD


def test_a_leftover_without_its_record_is_kept_and_does_not_block(out):
    (out / ".clineval-swap/old").mkdir(parents=True)
    (out / ".clineval-swap/old/appendix.pdf").write_text("older")
    write(out, THIRD)
    assert files(out) == THIRD | {".clineval-swap/old/appendix.pdf": "older"}


def test_the_swap_of_a_living_run_is_left_alone(out, monkeypatch):
    simulate_kill(out, 5)
    monkeypatch.setattr("clineval.writers.folder._WAIT_SECONDS", 0)
    with SoftFileLock(out / ".clineval-writing"):
        before = state(out)
        with pytest.raises(InputError, match="Another run"):
            write(out, THIRD)
        assert state(out) == before


def test_a_run_on_another_computer_is_not_taken_for_dead(out, dead_lock, monkeypatch):
    monkeypatch.setattr("clineval.writers.folder._WAIT_SECONDS", 0.2)
    process, _, *rest = dead_lock.split(b"\n")
    (out / ".clineval-writing").write_bytes(b"\n".join([process, b"another-computer", *rest]))
    before = state(out)
    with pytest.raises(InputError, match=r"delete the file .*\.clineval-writing"):
        write(out, THIRD)
    assert state(out) == before


def test_runs_at_the_same_time_take_turns(out):
    reports = [{"appendix.pdf": str(run), f"figures/{run}.svg": str(run)} for run in range(24)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda report: write(out, report), reports))
    assert files(out) in reports
    check_folder(out, files(out))


def test_paths_in_a_record_do_not_lead_outside(out, tmp_path):
    outside = tmp_path / "mine.txt"
    outside.write_text("old")
    record = json.loads((out / "record.json").read_text())
    record["outputs"] |= dict.fromkeys(["../mine.txt", str(outside)], record["outputs"]["appendix.pdf"])
    (out / "record.json").write_text(json.dumps(record))
    write(out, SECOND)
    assert outside.read_text() == "old"


@posix
def test_links_are_not_followed(out, tmp_path):
    (out / "figures").rename(tmp_path / "elsewhere")
    (out / "figures").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="is a link"):
        write(out, FIRST)
    write(out, SECOND)
    assert state(tmp_path / "elsewhere") == {"one.svg": "old"}


@posix
def test_a_link_is_no_leftover(out, tmp_path):
    write(tmp_path / "elsewhere/old", FIRST)
    (out / ".clineval-swap").symlink_to(tmp_path / "elsewhere")
    write(out, SECOND)
    assert files(tmp_path / "elsewhere/old") == FIRST


@posix
def test_only_the_owner_reads_private_files(out):
    assert (out / "private").stat().st_mode & 0o777 == 0o700
    assert (out / "private/errors.xlsx").stat().st_mode & 0o777 == 0o600
