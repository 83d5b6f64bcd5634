"""Tables, titles and folders at the edge of what a writer can hold."""

import io
import os
import signal

import docx
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from clineval.core.errors import InputError
from clineval.report.blocks import Document, Heading, PageSetup, Quantity, ReportColumn, ReportTable
from clineval.writers import excel
from clineval.writers.cells import to_frame
from clineval.writers.folder import check_folder, stage_output
from clineval.writers.layout import TEXT_WIDTH, fit_table, shorten_title
from clineval.writers.outline import format_caption_lead
from clineval.writers.text import to_text
from clineval.writers.word import write_word
from tests.writers.test_folder import FIRST, RECORD, SECOND, state, write


def test_a_range_is_low_and_high_and_a_fraction_n_and_n():
    columns = [ReportColumn("Range"), ReportColumn("n/N", spanner="PPV"), ReportColumn("SD")]
    cells = [
        Quantity("0.2 to 0.4", "0", (0.2, 0.4)),
        Quantity("3/8", "3", (3, 8), is_fraction=True),
        Quantity("0.1", "0", (0.125,)),
    ]
    assert to_frame(ReportTable("t", "T", columns, [cells]), numbers=True).to_dict("records") == [
        {"Range low": 0.2, "Range high": 0.4, "PPV n": 3, "PPV N": 8, "SD": 0.125}
    ]


@pytest.mark.parametrize(("title", "lead"), [("Is it safe?", "Is it safe?"), ("Safety", "Safety.")])
def test_a_title_ends_in_one_mark(title, lead):
    assert format_caption_lead(ReportTable("t", title, [], []), {"t": "Table S1"}) == f"Table S1. {lead}"


@pytest.mark.parametrize(("words", "is_cut"), [(3, False), (60, True)])
def test_a_long_title_is_cut_in_the_page_header(words, is_cut):
    line = "".join(run.text for run in shorten_title(Document("liver " * words, "", [], PageSetup())))
    assert line.startswith("liver liver") and line.endswith("…") == is_cut


def test_a_sheet_keeps_true_and_false():
    content = excel.frame_to_xlsx(pd.DataFrame({"right": [True, False]}), "Cases")
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0, load_merged_cells=False)
    _, *rows = sheet.to_python()
    assert [repr(value) for (value,) in rows] == ["True", "False"]


def test_more_rows_than_a_sheet_holds_are_refused():
    with pytest.raises(InputError, match='"Cases" would have 1,048,576 rows, and a sheet holds 1,048,575'):
        excel.frame_to_xlsx(pd.DataFrame(index=range(2**20), columns=["a"], dtype=float), "Cases")


def test_text_parts_a_spanner_that_fits_no_panel_and_never_breaks_a_number():
    columns = [ReportColumn("Class", "left"), *(ReportColumn(name, spanner="Calls") for name in "ab")]
    table = ReportTable("t", "", columns, [["Lung", 11111111, 22222222]])
    for width in (20, 10):
        lines = [line.split() for line in to_text([table], width).splitlines()]
        assert [line for line in lines if "Lung" in line] == [["Lung", "11111111"], ["Lung", "22222222"]]


def test_text_wraps_every_line_of_wide_characters_to_the_screen():
    lines = to_text([Heading("abc 肺癌肺癌 肺癌 de")], 10).splitlines()
    assert lines == ["abc", "肺癌肺癌", "肺癌 de"]


def test_word_lets_only_a_tall_row_run_over_a_page_and_opens_with_no_blank_one(tmp_path):
    untitled = [ReportColumn("", "left"), ReportColumn("", "left")]
    blocks = [
        Heading("First", new_page=True),
        ReportTable(
            "tall", "", untitled, [["1", "word " * 600], ["2", "word"], ["3", "word"]], numbered=False
        ),
        Heading("Second", new_page=True),
        ReportTable("empty", "Empty", [ReportColumn("Class", "left")], []),
    ]
    write_word(Document("Title", "", blocks, PageSetup()), tmp_path / "a.docx")
    word = docx.Document(tmp_path / "a.docx")
    tall, empty = word.tables
    assert [row.cells[0].text for row in tall.rows] == ["1", "2", "3"]
    assert ["cantSplit" in row._tr.xml for row in tall.rows] == [False, True, True]
    assert ["keepNext" in row._tr.xml for row in tall.rows] == [False, True, False]
    assert [row.cells[0].text for row in empty.rows] == ["Class", ""]
    headings = [each for each in word.paragraphs if each.style.name == "Heading 1"]
    assert [bool(each.paragraph_format.page_break_before) for each in headings] == [False, True]


def test_a_full_disk_is_explained_without_a_file_name(tmp_path):
    with pytest.raises(InputError, match=r"could not be written to .*out: No space left\. Close any"):
        write(tmp_path / "out", FIRST, failure=OSError(28, "No space left"))


def test_a_folder_that_may_not_be_written_is_refused_by_its_nearest_parent(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path or mode != os.W_OK)
    with pytest.raises(InputError) as raised:
        check_folder(tmp_path / "new" / "out")
    assert f"You may not write in {tmp_path}. Choose another" in str(raised.value)


def test_a_folder_of_the_users_with_a_name_like_ours_and_an_input_that_is_gone_are_left_alone(tmp_path):
    write(tmp_path, FIRST)
    (tmp_path / ".clineval-swap-copy" / "new").mkdir(parents=True)
    (tmp_path / ".clineval-swap-copy" / "new" / "notes.txt").write_text("mine")
    write(tmp_path, SECOND, inputs=[tmp_path / "gone.csv"])
    assert state(tmp_path).items() >= {".clineval-swap-copy/new/notes.txt": "mine", **SECOND}.items()


def test_an_input_among_the_files_of_a_killed_run_is_not_deleted(tmp_path):
    old = tmp_path / ".clineval-swap" / "old"
    write(old, SECOND)
    write(tmp_path, FIRST, inputs=[old / "results.csv"])
    assert (old / "results.csv").read_text() == "new"


def test_a_programs_own_signal_handler_stays_in_place(tmp_path):
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, frame: received.append(number))
    try:
        with stage_output(tmp_path, RECORD, {}):
            signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received == [signal.SIGTERM] and (tmp_path / "record.json").exists()


def test_a_page_parts_a_spanner_that_fits_no_panel_and_loses_no_column():
    columns = [ReportColumn("Class", "left"), *[ReportColumn("n", spanner="Calls")] * 30]
    table = ReportTable("t", "", columns, [["Lung", *[11111111] * 30]])
    panels = fit_table(table, table.rows, TEXT_WIDTH)
    assert len(panels) > 1 and all(panel.columns[0].index == 0 for panel in panels)
    assert [column.index for panel in panels for column in panel.columns[1:]] == list(range(1, 31))


def test_of_two_leftovers_the_unfinished_one_holds_the_report_to_restore(tmp_path):
    write(tmp_path / ".clineval-swap" / "old", FIRST)
    write(tmp_path / ".clineval-swap-2" / "old", SECOND)
    write(tmp_path / ".clineval-swap-2" / "new", FIRST)
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="was not written by clineval"):
        write(tmp_path, {"mine.txt": "ours"})
    assert state(tmp_path).items() >= SECOND.items()
