"""On some clusters flock always fails. The report and the page must work there, and lose nothing."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from clineval.app.private_folder import private_folder
from clineval.cli import main
from clineval.core.errors import InputError
from clineval.writers.folder import _swap_files
from tests.writers.test_folder import FIRST, SECOND, files, write

fcntl = pytest.importorskip("fcntl", reason="Windows has no flock")

KILLED_PAGE = """
import fcntl, os, sys
from unittest.mock import Mock
from clineval.app.private_folder import private_folder

fcntl.flock = Mock(side_effect=OSError(int(sys.argv[1]), "no locks"))
with private_folder():
    os._exit(0)
"""


@pytest.fixture(params=["ENOLCK", "EOPNOTSUPP", "ENOSYS"], autouse=True)
def failure(request, monkeypatch):
    number = getattr(errno, request.param)

    def flock(descriptor, operation):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)
    return number


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def test_a_report_is_written_and_replaced(tmp_path):
    table, out = tmp_path / "cases.csv", tmp_path / "out"
    for right, accuracy in ((20, "0.750"), (30, "0.800")):
        table.write_text("truth,predicted\n" + "a,a\n" * right + "b,b\nb,a\n" * 10)
        command = ["report", str(table), "-o", str(out), "--formats", "text", "--replicates", "20"]
        done = CliRunner().invoke(main, [*command, "--primary-metric", "accuracy"])
        assert done.exit_code == 0, done.output
        assert f"Accuracy was {accuracy}" in (out / "abstract.txt").read_text(encoding="utf-8")
    assert not list(out.glob(".*"))


def test_a_second_run_is_still_kept_out(tmp_path, monkeypatch):
    def swap_with_a_rival(*given):
        with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="Another run"):
            pool.submit(write, tmp_path, SECOND).result()
        return _swap_files(*given)

    monkeypatch.setattr("clineval.writers.folder._WAIT_SECONDS", 0.1)
    monkeypatch.setattr("clineval.writers.folder._swap_files", swap_with_a_rival)
    write(tmp_path, FIRST)
    assert files(tmp_path) == FIRST


def test_the_page_starts_and_tidies_up(temporary, monkeypatch):
    monkeypatch.setattr("clineval.app.server.Event", Mock)  # its wait returns at once, as after Quit
    monkeypatch.setattr("clineval.app.server.create_server", lambda *given, **named: Mock(effective_port=1))
    done = CliRunner().invoke(main, ["app", "--no-browser"])
    assert done.exit_code == 0 and "clineval is at" in done.output
    assert not list(temporary.iterdir())


def test_a_second_page_leaves_the_first_its_files(temporary, monkeypatch):
    with private_folder() as first:
        with private_folder():
            assert first.is_dir()
        monkeypatch.setattr(fcntl, "flock", Mock())  # as from a computer on which locks do work
        with private_folder():
            assert first.is_dir()


def test_the_folder_of_a_killed_page_is_removed(temporary, failure):
    subprocess.run([sys.executable, "-c", KILLED_PAGE, str(failure)], check=True)
    (abandoned,) = temporary.iterdir()
    with private_folder():
        assert not abandoned.exists()
