"""Who gets an answer, which files can be read, and what is left behind."""

import http.client
import os
import signal
import socket
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from werkzeug.test import Client

from clineval.app.guard import Guard
from clineval.app.private_folder import DROP_TOO_LARGE, MAX_DROP_BYTES, MEGABYTE, private_folder
from clineval.app.server import create_app
from tests.app.running import running
from tests.app.studies import cases, csv, workbook

PAIRS = cases()[["truth", "predicted"]]
OPENED = []  # an audit hook cannot be taken away again, so this one serves every test
sys.addaudithook(
    lambda event, given: event == "open" and "outside" in str(given[0]) and OPENED.append(given[0])
)


def status_of(address, path=None, method="GET", **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)
    try:
        connection.request(
            method, path or f"{parts.path}files", headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        return connection.getresponse().status
    finally:
        connection.close()


def test_only_the_key_from_the_page_itself_gets_an_answer(tmp_path):
    with running(tmp_path) as (address, _):
        parts = urlsplit(address)
        own, key = f"http://{parts.netloc}", parts.path
        assert parts.hostname == "127.0.0.1" and len(key) > 30
        assert status_of(address) == status_of(address, Origin=own) == 200
        for path in (
            "/",
            "/files",
            "/static/page.js",
            f"{key[:-2]}/files",
            f"/x{key}files",
            "/%C3%A9/",
            "//",
        ):
            assert status_of(address, path) == 403, path
        for host in ("evil.example", f"evil.example:{parts.port}", "127.0.0.1:1", f"localhost:{parts.port}"):
            assert status_of(address, Host=host) == 403, host
        for origin in ("null", "http://evil.example", "http://127.0.0.1:1", f"{own}.evil.example"):
            assert status_of(address, f"{key}files/open_example", "POST", Origin=origin) == 403, origin
        assert status_of(address, Upgrade="websocket", Connection="Upgrade") == 403
        assert status_of(address, Upgrade="websocket", Connection="keep-alive, Upgrade") == 403
        assert status_of(address, f"{key}static/../guard.py") == 404
        too_large = str(MAX_DROP_BYTES + 2 * MEGABYTE)
        assert status_of(address, f"{key}files/drop", "POST", Content_Length=too_large) == 413
        if Path("/proc/net/tcp").exists():
            listening = [
                line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line
            ]
            assert [local for local in listening if local.endswith(f":{parts.port:04X}")] == [
                f"0100007F:{parts.port:04X}"
            ]


def test_the_address_for_the_browser_works_once(app):
    guard = Guard(create_app(app.workspace, lambda: None))
    guard.port = 8000
    visit = partial(Client(guard).get, headers={"Host": "127.0.0.1:8000"})
    ticket = guard.issue_one_time_address()
    assert ticket != guard.address != Guard(None).address
    assert visit(ticket).location == guard.address
    assert visit(ticket).status_code == 403
    headers = visit(guard.address + "files").headers
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


@pytest.mark.skipif(os.name == "nt", reason="Windows has neither these signals nor these permissions")
@pytest.mark.parametrize("way", ["SIGINT", "SIGTERM", "SIGHUP", "quit", "SIGKILL"])
def test_the_folder_is_private_and_goes_at_exit(tmp_path, way):
    with running(tmp_path) as (address, process):
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        if way == "quit":
            assert status_of(address, f"{urlsplit(address).path}quit", "POST") == 200
        else:
            process.send_signal(getattr(signal, way))
        process.wait(30)
    if way == "SIGKILL":
        with running(tmp_path):
            assert not folder.exists()
    assert not list(tmp_path.iterdir())


def test_a_second_page_leaves_the_first_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with private_folder() as first, private_folder():
        assert first.is_dir()


def test_a_port_in_use_is_said_to_be():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [
            sys.executable,
            "-m",
            "clineval",
            "app",
            "--no-browser",
            "--port",
            str(taken.getsockname()[1]),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "cannot be used" in done.stderr and "Traceback" not in done.stderr


def test_other_commands_do_not_load_the_page():
    code = "import sys, clineval.cli, clineval.api.result; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"flask", "waitress", "clineval.app"} & set(loaded)


@pytest.mark.parametrize(
    "line",
    [
        'table = "{out}/secret.csv"',
        'table = ["cases.csv", "../../outside/secret.csv"]',
        'table = "{out}"',
        'table = "{out}/secret*"',
        'table = "../../outside/{{model}}cret.csv"',
        'table = "~/outside/secret.csv"',
        'table = ".."',
        'join = "{out}/secret.csv"',
        'join = ["{out}/secret.xlsx#Codes"]',
        'codes = "{out}/secret.csv"',
        'codes = {{ truth = ["{out}/secret.xlsx#Codes"] }}',
        'costs = "{out}/secret.csv"',
        'families = "{out}/secret.csv"',
        'locked = "{out}/secret.toml"',
        'earlier = "{out}"',
        'template = "{out}/secret.toml"',
        'template = "{out}/secret"',
        'template = "outside/secret"',
        'style = "{out}/secret"',
        'font = "{out}/secret"',
        'font = "outside.txt"',
        'template = "mine.toml"',
    ],
)
def test_a_dropped_study_file_opens_no_other_file(app, tmp_path, monkeypatch, line):
    (out := tmp_path / "outside").mkdir()
    for path in (out / "secret.csv", out / "secret.toml", out / "secret", tmp_path / "outside.txt"):
        path.write_text("truth,predicted\nSECRET,SECRET\nb,b\n")
    (out / "secret.xlsx").write_bytes(workbook(Codes=PAIRS))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    text = ("" if line.startswith("table") else 'table = "cases.csv"\n') + line.format(out=out.as_posix())
    template = f'format = 1\nsections = ["checklist"]\nchecklists = ["{out.as_posix()}/secret.toml"]'
    OPENED.clear()
    assert not app.drop(study__toml=text, cases__csv=csv(PAIRS), mine__toml=template)
    assert "on this page" in app.problems
    assert "SECRET" not in app.page("files").text + app.page("columns").text
    assert not OPENED


def test_a_typed_option_opens_no_other_file(app, tmp_path):
    (tmp_path / "codes.csv").write_text("code,label\n0,SECRET\n1,b\n")
    app.drop(cases__csv="truth,predicted\n0,0\n1,1\n")
    app.set_option("codes", str(tmp_path / "codes.csv"))
    assert app.problems == "The study needs codes.csv. Drop it on this page."


def test_two_paths_do_not_pass_for_one_file(app):
    app.drop(study__toml='table = "a/cases.csv"\njoin = "b/cases.csv"', cases__csv=csv(PAIRS))
    assert "have the same name" in app.problems


@pytest.mark.parametrize(
    "name", ["../up.csv", "a/../../up.csv", "/up.csv", "C:/up.csv", "a\\\\..\\\\..\\\\up.csv"]
)
def test_the_name_of_an_upload_cannot_leave_the_folder(app, tmp_path, name):
    assert "cannot be the name of a file" in app.drop_named({name: csv(PAIRS)})
    assert not list(tmp_path.rglob("up.csv"))


def test_uploads_are_limited_and_private(app, monkeypatch):
    app.drop(cases__csv=csv(PAIRS))
    if os.name != "nt":
        assert stat.S_IMODE((app.workspace.draft.access.folder / "cases.csv").stat().st_mode) == 0o600
    monkeypatch.setattr("clineval.app.private_folder.MAX_TOTAL_BYTES", 2000)
    assert "holds at most" in app.drop(more__csv=csv(PAIRS))
    app.http.application.config["MAX_CONTENT_LENGTH"] = 1000
    assert app.drop(more__csv=csv(PAIRS)) == DROP_TOO_LARGE


def test_a_dropped_folder_counts_once_against_the_limit(app, monkeypatch):
    monkeypatch.setattr("clineval.app.private_folder.MAX_TOTAL_BYTES", len(csv(PAIRS).encode()))
    assert not app.drop_named({"out/cases.csv": csv(PAIRS)})
    assert not app.problems
