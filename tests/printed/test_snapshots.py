"""Everything that is printed, word for word. `pytest tests/printed --update-snapshots` rewrites the files."""

import difflib
from pathlib import Path

import pytest

from tests.printed.word_text import plain, wrapped

SNAPSHOTS = Path(__file__).with_name("snapshots")


def text_file(path):
    return "".join(wrapped(plain(line)) + "\n" for line in path.read_text("utf-8").splitlines())


TEXTS = {
    "console": lambda run: str(run.result).rstrip("\n") + "\n",
    "appendix": lambda run: run.appendix,
    "abstract": lambda run: text_file(run.written / "abstract.txt"),
    "methods": lambda run: text_file(run.written / "methods.txt"),
}


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("study", ["full", "plain"])
def test_text_is_as_stored(request, study, kind):
    path, text = SNAPSHOTS / f"{study}_{kind}.txt", TEXTS[kind](request.getfixturevalue(study))
    if request.config.getoption("--update-snapshots"):
        path.write_text(text, "utf-8", newline="\n")
    stored = path.read_text("utf-8")
    if changes := list(
        difflib.unified_diff(stored.splitlines(), text.splitlines(), path.name, "now", lineterm="")
    ):
        advice = "If these changes are meant, run: pytest tests/printed --update-snapshots"
        pytest.fail("\n".join([*changes, advice]), pytrace=False)
