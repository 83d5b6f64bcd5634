"""The folder manuscript/ of the full study, against the raw table and the appendix beside it."""

import re
from xml.etree import ElementTree

import docx
import pytest
from PIL import Image
from pypdf import PdfReader

from tests.printed import drawn
from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.study import COHORTS


@pytest.fixture(scope="module")
def folder(full, tmp_path_factory):
    return full.result.report(tmp_path_factory.mktemp("paper"), formats=["manuscript"]) / "manuscript"


@pytest.fixture(scope="module")
def word(folder):
    return docx.Document(folder / "manuscript.docx")


@pytest.fixture(scope="module")
def text(word):
    return "\n".join(paragraph.text for paragraph in word.paragraphs)


@pytest.mark.parametrize(("ending", "millimetres"), [("", 180), ("_one_column", 88)])
@pytest.mark.parametrize(("number", "letters"), [(1, ""), (2, "ABCD"), (3, "ABC")])
def test_each_figure_comes_at_both_widths_in_three_formats(
    folder, text, number, letters, ending, millimetres
):
    stem = folder / f"Figure_{number}{ending}"
    (page,) = PdfReader(stem.with_suffix(".pdf")).pages
    assert float(page.mediabox.width) / 72 * 25.4 == pytest.approx(millimetres) and not page.images
    with Image.open(stem.with_suffix(".tiff")) as image:
        assert (image.info["dpi"], image.info["compression"], image.mode) == ((600, 600), "tiff_lzw", "RGB")
        assert image.width == pytest.approx(millimetres / 25.4 * 600, abs=1)
        assert image.convert("L").getextrema() < (60, 255)
    texts = ElementTree.parse(stem.with_suffix(".svg")).findall(".//{*}text")
    assert (
        "".join(
            each.text
            for each in texts
            if "font: 700" in each.get("style").replace("-weight", "") and len(each.text) == 1
        )
        == letters
    )
    legend = re.search(rf"^Figure {number}\. .*", text, re.MULTILINE)[0]
    assert "".join(re.findall(r"\(([A-D])\) ", legend)) == letters


@pytest.mark.parametrize("cohort", COHORTS)
def test_the_numbers_of_the_results(full, text, cohort):
    key, rows = Key("accuracy", "new", cohort), full.oracle.rows(cohort)
    assert_says(text, "{} cases from {} patients in " + cohort, len(rows), rows["patient"].nunique())
    assert_says(text, "and accuracy was {} ({}, {}; {}/{})", full.interval(key), full.oracle.value(key))
    top = key.but(metric="top3_accuracy")
    assert_says(text, "top-3 accuracy was {} ({}, {}; {}/{})", full.interval(top), full.oracle.value(top))
    readers = Key("balanced_accuracy", "readers", cohort)
    assert_says(
        text,
        f"In {cohort}," + " the average balanced accuracy of the 5 readers was {ci}",
        full.interval(readers),
    )
    by_class = {
        name: full.value(key.but(metric="sensitivity", label=name)) for name in rows["truth"].unique()
    }
    ends = re.search(rf"in the {cohort} cohort, from [^f]* for (\w+) to [^f]* for (\w+)", text).groups()
    assert [by_class[name] for name in ends] == [min(by_class.values()), max(by_class.values())]


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("the balanced accuracy of new on", "Predictions over all classes"),
        ("varied by class", "Sensitivity, specificity and predictive values"),
        ("than the average reader", "Model minus the average reader"),
        ("with aid: difference", "The effect of aid"),
    ],
)
def test_a_result_cites_the_supplements_table_that_holds_it(full, text, words, title):
    numbers = re.search(r"Tables? (S\d+)(?: and (S\d+))?", text[text.index(words) :]).groups()
    captions = [each.text for each in docx.Document(full.written / "appendix.docx").paragraphs]
    assert any(each.startswith(f"Table {number}. {title}.") for each in captions for number in numbers)


def test_the_word_file_holds_and_cites_both_tables_and_every_figure(full, word, text):
    assert len(word.inline_shapes) == 3
    results = text[text.index("\nResults\n") : text.index("\nReferences\n")]
    assert all(label in results for label in ("Table 1", "Table 2", "Figure 1", "Figure 2A", "Figure 3"))
    assert results.index("Figure 2A") < results.index("Figure 2B") < results.index("Figure 3")
    characteristics, main = ([[cell.text for cell in row.cells] for row in each.rows] for each in word.tables)
    assert ["Cases", *(str(len(full.oracle.rows(cohort))) for cohort in COHORTS)] in characteristics
    first = next(row for row in main if row[0] == "new")
    assert_says(" ".join(first), "{ci}", full.interval(Key("balanced_accuracy", "new", "internal")))


@pytest.mark.parametrize("cohort", COHORTS)
def test_top_k_ranks_the_cases_that_were_not_answered_too(full, cohort):
    key = Key("", "new", cohort)
    marks = drawn.forest(full.result.plot("top_k"), "Accuracy", cohort)
    expected = [
        full.oracle.cases(key).top_right.mean(),
        *(full.value(key.but(metric=f"top{k}_accuracy")) for k in (2, 3)),
    ]
    assert [values[0] for _, _, values in marks] == pytest.approx(expected)
