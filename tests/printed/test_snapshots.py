"""Everything that is printed, word for word. `pytest tests/printed --update-snapshots` rewrites the files."""

import difflib
import re
from pathlib import Path

import numpy as np
import pytest

from tests.printed import transcript
from tests.printed.rare_studies import RARE_STUDIES
from tests.printed.small_studies import MAIN_STUDIES
from tests.printed.word_text import plain, wrapped

SNAPSHOTS = Path(__file__).with_name("snapshots")
ADVICE = "If these changes are meant, run: pytest tests/printed --update-snapshots"
RARE = [function.__name__ for function in RARE_STUDIES]
STUDIES = ["plain", "full", *(function.__name__ for function in MAIN_STUDIES), *RARE]
# A total is of numbers that were summed in single precision, or of coordinates in points with two decimals.
RESULT_TOLERANCE, POSITION_TOLERANCE = 5e-4, 0.3


def read_stored(request, path, text):
    """Return the stored text, which is first replaced by `text` if the snapshots are being updated."""
    if request.config.getoption("--update-snapshots"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
    return path.read_text("utf-8")


def assert_same_lines(stored, current, name, *remarks):
    if changes := list(difflib.unified_diff(stored, current, name, "now", lineterm="")):
        pytest.fail("\n".join([*changes, *remarks, ADVICE]), pytrace=False)


def text_file(path):
    return "".join(wrapped(plain(line)) + "\n" for line in path.read_text("utf-8").splitlines())


TEXTS = {
    "console": lambda run: str(run.result).rstrip("\n") + "\n",
    "appendix": lambda run: run.appendix,
    "methods": lambda run: text_file(run.written / "methods.txt"),
}


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("study", ["full", "plain"])
def test_text_is_as_stored(request, study, kind):
    path, text = SNAPSHOTS / f"{study}_{kind}.txt", TEXTS[kind](request.getfixturevalue(study))
    assert_same_lines(read_stored(request, path, text).splitlines(), text.splitlines(), path.name)


def read_earlier_lines(study):
    """Return the lines that the snapshots before this study's already spell out."""
    lines = []
    for name in ("plain_appendix.txt", "full_appendix.txt"):
        for block in (SNAPSHOTS / name).read_text("utf-8").split("\n\n"):
            lines += transcript.split_sentences(block if " | " in block else plain(block))
    lines += [f"{line} |" for line in lines if " | " in line]
    for name in STUDIES[: STUDIES.index(study)]:
        lines += (SNAPSHOTS / "text" / f"{name}.txt").read_text("utf-8").splitlines()
    return lines


@pytest.mark.parametrize("study", STUDIES)
def test_prose_and_tables_are_as_stored(request, report_of, study):
    result, folder = report_of(study)
    known, lines = read_earlier_lines(study), []
    for name, text in transcript.transcribe(folder).items():
        if name == "appendix.docx" and study in ("full", "plain"):
            continue
        is_spelt_out = study not in RARE and (name != "appendix.docx" or result.verdict)
        abridged = transcript.abridge(text, known, str if is_spelt_out else transcript.mask_numbers)
        lines += [f"==== {name}", *abridged, ""]
        known += text
    stored = read_stored(request, SNAPSHOTS / "text" / f"{study}.txt", "\n".join(lines))
    assert_same_lines(stored.split("\n"), lines, f"{study}.txt", f"The report is in {folder}.")


@pytest.mark.parametrize("study", STUDIES)
def test_the_main_text_and_the_abstract_keep_their_length(report_of, study):
    texts = transcript.transcribe(report_of(study)[1])
    prose = [line for line in texts["manuscript/manuscript.docx"] if " | " not in line]
    # The full study has every caution at once, and none is dropped for length.
    assert len(" ".join(prose).split()) <= (1200 if study == "full" else 1000)
    assert len(texts["abstract.txt"]) <= (5 if study == "full" else 4)
    sentences = re.split(r"(?<=\.) |\n", "\n".join(prose + texts["abstract.txt"]))  # some start in lower case
    assert [sentence for sentence in sentences if len(sentence.split()) > 40] == []


def is_same_summary(stored, current):
    """Whether two rows have the same name and checksum, and nearly the same totals."""
    tolerance = RESULT_TOLERANCE if stored[0].startswith("results.csv") else POSITION_TOLERANCE
    totals = np.array(stored[2:], float), np.array(current[2:], float)
    return stored[:2] == current[:2] and np.allclose(*totals, rtol=0, atol=tolerance)


@pytest.mark.parametrize("study", STUDIES)
def test_numbers_and_figures_are_as_stored(request, report_of, study):
    result, folder = report_of(study)
    summaries = [
        (transcript.summarise_results(folder), ".4f"),
        (transcript.summarise_figures(folder), ".1f"),
        (transcript.summarise_pages(folder), ".1f"),
        (transcript.summarise_other_outputs(result, folder), ""),
    ]
    rows = [
        [name, checksum, *(format(total, digits) for total in totals)]
        for summary, digits in summaries
        for name, checksum, totals in summary
    ]
    text = "".join(",".join(row) + "\n" for row in rows)
    stored = read_stored(request, SNAPSHOTS / "totals" / f"{study}.csv", text).splitlines()
    stored_rows = {line.partition(",")[0]: line.split(",") for line in stored}
    # A row within the tolerance is shown as it is stored, so that the diff has only real changes.
    current = [
        stored_rows[row[0]] if row[0] in stored_rows and is_same_summary(stored_rows[row[0]], row) else row
        for row in rows
    ]
    assert_same_lines(stored, list(map(",".join, current)), f"{study}.csv", f"The report is in {folder}.")
