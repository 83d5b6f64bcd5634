"""What is printed, and what a checklist claims, when a template picks or leaves out parts of the report."""

from dataclasses import replace

import pytest

from clineval.core.data_files import Template, load_template
from clineval.core.errors import InputError
from clineval.questions.checklist.report import assess_checklists, check_checklists
from clineval.report import sections as sections_module
from clineval.report.blocks import Heading, Paragraph, ReportColumn, ReportTable
from clineval.report.build import build_document
from clineval.report.findings import collect_statements
from clineval.report.sections import check_template, is_printed
from clineval.report.tables import move_long_table_to_workbook
from tests.document.spelled import blocks_in, exhibits_in, headings_in, report_of, spelled

CASES = {"truth": "aaaaa bbb cc", "predicted": "aaaab bbc cc"}


@pytest.fixture(scope="module")
def model():
    return report_of(spelled(**CASES))


@pytest.fixture(scope="module")
def with_reader():
    return report_of(spelled(**CASES, x="aaaaa bbb ca"), readers=["x"])


def under(report, *sections, **fields):
    return replace(report, template=Template(format=1, sections=sections, **fields))


@pytest.fixture
def checklist(tmp_path):
    """Writes a checklist with these rows, and gives it as a template's field."""

    def write(*rows):
        path = tmp_path / "lab.toml"
        tables = [
            f'[[rows]]\nitem = "{item}"\ntopic = "Topic"\nasks = "It"\n{row}\n'
            for item, row in enumerate(rows, 1)
        ]
        path.write_text('format = 1\ntitle = "Lab"\n' + ("".join(tables) or "rows = []"), encoding="utf-8")
        return {"checklists": (str(path),)}

    return write


def statuses(report):
    ((_, rows),) = assess_checklists(report)
    return rows


def test_without_a_first_page_all_findings_stand_together(model):
    alone = under(model, "findings")
    assert headings_in(alone, "findings") == ["Findings"]
    paragraphs = [finding.build_paragraph(model) for finding in collect_statements(model)]
    assert blocks_in(alone, "findings", Paragraph) == paragraphs != []


def test_the_contents_start_a_page_if_there_is_no_summary(model):
    assert blocks_in(under(model, "contents", "calls"), "contents", Heading)[0].new_page


@pytest.mark.parametrize(
    ("sections", "leave_out", "in_summary", "in_section"),
    [
        (("summary", "calls"), (), True, False),
        (("summary", "calls"), ("overview",), False, True),
        (("summary/headline", "calls"), (), False, True),
    ],
)
def test_the_figure_of_the_classes_is_printed_once(model, sections, leave_out, in_summary, in_section):
    report = under(model, *sections, leave_out=leave_out)
    assert ("overview" in exhibits_in(report, "summary")) == in_summary
    assert ("class-forest" in exhibits_in(report, "calls")) == in_section


def test_a_section_is_printed_only_if_something_is_left_of_it(model):
    assert is_printed("calls", under(model, "calls/class-counts"))
    assert not is_printed("calls", under(model, "calls/confusion-counts"))
    assert not is_printed("calls", under(model, "calls/class-counts", leave_out=("class-counts",)))
    assert is_printed("definitions", under(model, "definitions"))
    assert not is_printed("definitions", under(model, "definitions", leave_out=("definitions",)))
    assert is_printed("reproducibility", under(model, "reproducibility", leave_out=("options",)))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("methods/table", 'The section methods has no table or figure "table". It has none.'),
        ("summary/table", 'The section summary has no table or figure "table". It has headline, overview.'),
    ],
)
def test_a_part_that_a_section_lacks_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        check_template(Template(format=1, sections=(entry,)))


@pytest.mark.parametrize(
    ("rows", "section", "leave_out", "place"),
    [
        (24, "utility", (), "printed"),
        (25, "utility", (), "workbook"),
        (25, "utility/workload", (), "printed"),
        (25, "utility", ("workload",), "nowhere"),
    ],
)
def test_a_long_table_goes_to_the_workbook_unless_the_template_names_it(
    model, monkeypatch, rows, section, leave_out, place
):
    table = ReportTable("workload", "Workload", [ReportColumn("Cases")], [[1]] * rows)
    monkeypatch.setattr(
        sections_module,
        "build_section",
        lambda _, report: [Heading("Utility"), move_long_table_to_workbook(report, table)],
    )
    pointer = Paragraph(
        "One further table is in the supplementary workbook (tables.xlsx), and every estimate is in "
        "results.csv."
    )
    expected = {
        "printed": ([table], []),
        "workbook": (
            [Paragraph('See "Workload" in the supplementary workbook.'), pointer],
            [replace(table, numbered=False, in_workbook_only=True)],
        ),
        "nowhere": ([], []),
    }
    document = build_document(under(model, section, leave_out=leave_out))
    blocks = [block for block in document.blocks if not isinstance(block, Heading)]
    assert (blocks, document.sheets) == expected[place]


def test_a_row_is_answered_in_full_only_if_all_of_its_conditions_hold(model, checklist):
    """The study has three classes, and only some of the metrics."""
    conditions = (
        ["several_classes"],
        ["several_classes", "all_metrics"],
        ["several_classes", "every_matrix"],
    )
    rows = [f'answered_in = ["calls"]\nonly_if = {each}' for each in conditions]
    assert [row.in_full for row in statuses(under(model, "calls", **checklist(*rows)))] == [True, False, True]


@pytest.mark.parametrize(
    ("sections", "leave_out", "in_full"),
    [
        (("calls", "reader_matrices"), (), True),
        (("calls", "reader_matrices"), ("confusion",), False),
        (("calls",), (), False),
        (("reader_matrices",), (), False),
        (("calls/class-counts", "reader_matrices"), (), False),
    ],
)
def test_every_matrix_means_the_models_and_the_readers(with_reader, checklist, sections, leave_out, in_full):
    own = checklist('answered_in = ["methods"]\nonly_if = ["every_matrix"]')
    (row,) = statuses(under(with_reader, "methods", *sections, leave_out=leave_out, **own))
    assert (row.in_full, row.is_missing) == (in_full, not in_full)


def test_a_checklist_cites_a_single_table_as_a_part_of_the_answer(model, checklist):
    own = checklist('answered_in = ["calls"]', 'answered_in = ["utility"]')
    report = under(model, "calls/class-counts", "utility/workload", "checklist", **own)
    assert [(row.sections, row.in_full) for row in statuses(report)] == [(["calls"], False), ([], False)]
    (table,) = blocks_in(report, "checklist", ReportTable)
    assert [(row[0], row[-1].text) for row in table.rows] == [("1", "In part:")]


def test_a_checklist_that_nothing_answers_is_not_printed(model, checklist):
    report = under(model, "calls", "checklist", **checklist('answered_in = ["readers"]'))
    assert blocks_in(report, "checklist") == []


def test_a_checklist_without_rows_is_no_example_of_a_key(model, checklist):
    template = load_template("tripod").model_copy(update=checklist())
    options = model.results.options.model_copy(update={"checklist": {"99": "Ours."}})
    with pytest.raises(InputError, match='there is no row "99"') as caught:
        check_checklists(options, template)
    assert "(Lab)" not in str(caught.value)
