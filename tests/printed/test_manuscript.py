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
from tests.printed.study import CLASSES, COHORTS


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


def test_the_numbers_of_the_results(full, text):
    def says_of_each_cohort(opening, form, numbers):
        wording = f"{opening} {form} in internal and {form} in external"
        assert_says(text, wording, *map(numbers, COHORTS))

    def count(cohort):
        rows = full.oracle.rows(cohort)
        return len(rows), rows["patient"].nunique()

    says_of_each_cohort("The analysis included", "{} cases from {} patients", count)
    for opening, key, form, numbers in [
        ("The balanced accuracy of new was", Key("balanced_accuracy", "new"), "{ci}", full.interval),
        ("Accuracy was", Key("accuracy", "new"), "{counted}", full.counted),
        ("Macro AUROC was", Key("macro_auroc", "new"), "{ci}", full.interval),
        (
            "The mean balanced accuracy of the five readers was",
            Key("balanced_accuracy", "readers"),
            "{ci}",
            full.interval,
        ),
    ]:
        by_cohort = {cohort: numbers(key.but(cohort=cohort)) for cohort in COHORTS}
        says_of_each_cohort(opening, form, by_cohort.get)
    top = full.counted(Key("top3_accuracy", "new", "external"))
    assert_says(text, "In the same cohort, top-3 accuracy was {counted}", top)


def test_the_lowest_sensitivity_is_that_of_the_cohort_named(full, text):
    keys = [Key("sensitivity", "new", "external", label) for label in CLASSES]
    lowest = min(keys, key=full.value)
    wording = (
        r"In the (\w+) cohort, [^.]*\. In that cohort, sensitivity was lowest for (\w+) \((\d+) of (\d+) "
    )
    cohort, label, *counts = re.search(wording, text).groups()
    assert (cohort, label, *map(int, counts)) == ("external", lowest.label, *full.oracle.value(lowest))


@pytest.mark.parametrize(
    ("words", "label", "title"),
    [
        ("The balanced accuracy of new was", "Table 2", "Table 2. Main results."),
        ("sensitivity was lowest", "Figure 2B", "(B) Sensitivity and PPV by class."),
        ("superior to the readers", "Figure 3", "Figure 3. The model compared with the readers."),
    ],
)
def test_a_main_result_cites_the_papers_own_table_or_figure(text, words, label, title):
    assert re.search(r"(Table|Figure)s? \w+", text[text.index(words) :])[0] == label
    assert title in text


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("claims did not hold", "Claims against the cases"),
        ("pass marks", "Pass marks"),
        ("had fewer than 10 cases", "Sensitivity, specificity and predictive values"),
        ("higher with aid", "The effect of aid"),
        ("higher for sex = F", "Results by subgroup"),
        ("unpublished adjustment", "Headline results under standard methods"),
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
