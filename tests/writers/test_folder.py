import hashlib
import json
import os
from pathlib import Path

import pytest

from clineval.errors import InputError
from clineval.inputs.study import Source
from clineval.writers.folder import check_folder, output_folder
from clineval.writers.record import new_record

RECORD = new_record({"level": 0.95}, 7, [Source("table", "a" * 64, Path("secret-name.csv"))])
FIRST = {"appendix.pdf": "old", "figures/one.svg": "old", "private/errors.xlsx": "patient-17"}
SECOND = {"appendix.pdf": "new", "results.csv": "new", "tables/two.csv": "new"}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")


def write(folder, files, inputs=(), failure=None):
    with output_folder(folder, RECORD, inputs) as staging:
        for name, text in files.items():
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


def test_record_holds_hashes_and_nothing_private(out):
    text = (out / "record.json").read_text()
    record = json.loads(text)
    assert (record["format"], record["seed"], record["options"]) == (1, 7, {"level": 0.95})
    assert record["inputs"] == [{"role": "table", "sha256": "a" * 64}]
    assert record["outputs"] == {name: hashlib.sha256(FIRST[name].encode()).hexdigest() for name in FIRST}
    assert {"clineval", "Python", "numpy"} <= set(record["versions"])
    assert "secret-name" not in text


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

    def failing(source, destination):
        nonlocal countdown
        countdown -= 1
        if countdown == 0 and not interrupted:
            raise PermissionError(13, "The file is in use", str(source))
        rename(source, destination)
        if countdown == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", failing)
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


def test_a_swap_that_was_cut_off_is_pointed_out(out):
    (out / ".clineval-swap").mkdir()
    with pytest.raises(InputError, match="cut off"):
        check_folder(out)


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
def test_only_the_owner_reads_private_files(out):
    assert (out / "private").stat().st_mode & 0o777 == 0o700
    assert (out / "private/errors.xlsx").stat().st_mode & 0o777 == 0o600
