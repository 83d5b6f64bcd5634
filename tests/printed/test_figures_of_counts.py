"""What the forest plots, heat maps and flow diagram draw, against the raw table."""

from itertools import combinations, product

import pandas as pd
import pytest

import clineval
from tests.printed import drawn
from tests.printed.oracle import Key
from tests.printed.reading import assert_says, reads
from tests.printed.study import CLASSES, COHORTS, MODELS, NO_CALL, READERS
from tests.printed.titles import METRICS, RATERS


def test_forest_of_classes(run):
    figure = run.result.plot("forest")
    for cohort, title in product(run.cohorts, ["Sensitivity", "PPV"]):
        marks = drawn.forest(figure, title, cohort)
        assert [label for label, _, _ in marks] == CLASSES
        for label, text, interval in marks:
            key = Key(METRICS[title], run.lead, cohort, label)
            assert interval == pytest.approx(run.interval(key)), key
            assert reads(text, "{}/{}", run.oracle.value(key)), key


def test_forest_of_raters(full):
    figure = full.result.plot("readers")
    for cohort, title in product(COHORTS, ["Balanced accuracy", "Accuracy"]):
        marks = drawn.forest(figure, title, cohort)
        assert {name for name, _, _ in marks} == set(RATERS)
        for name, text, interval in marks:
            expected = full.interval(Key(METRICS[title], RATERS[name], cohort))
            assert interval == pytest.approx(expected), (name, cohort, title)
            row = full.row(Key(METRICS[title], RATERS[name], cohort))
            had = (
                len(full.oracle.rows(cohort))
                if "verage" in name
                else len(full.oracle.cases(Key("", RATERS[name], cohort)).truth)
            )
            counts = f"n = {had}" if pd.isna(row.numerator) else f"{round(expected[0] * had)}/{had}"
            assert reads(text, "{ci} " + counts, expected), (name, cohort, title, text)


@pytest.mark.parametrize("title", ["Balanced accuracy", "Accuracy", "Macro AUROC"])
def test_forest_of_subgroups(full, title):
    marks = drawn.forest(full.result.plot("subgroups"), title)
    for (cohort, sex), (label, text, interval) in zip(product(COHORTS, ["", "F", "M"]), marks, strict=True):
        assert (label, text) == (
            f"sex: {sex}" if sex else cohort,
            f"n = {len(full.oracle.rows(cohort, sex))}",
        )
        assert interval == pytest.approx(full.interval(Key(METRICS[title], "new", cohort, sex=sex))), label


@pytest.mark.parametrize(
    ("rater", "cohort"), [("new", "internal"), ("old", "external"), ("Reader 1", "external")]
)
def test_confusion_matrix_has_counts_shaded_by_their_share_of_the_row(full, rater, cohort):
    cases = full.oracle.cases(Key("", rater, cohort))
    counts = pd.crosstab(cases.truth, cases.call.replace(NO_CALL, "No answer"))
    grid = drawn.HeatMap(full.result.plot("confusion", rater, cohort))
    assert grid.cells == {
        ("", truth, call): (str(count), pytest.approx(count / counts.loc[truth].sum()))
        for (truth, call), count in counts.stack().items()
        if count
    }
    assert grid.row_margin("Total") == counts.sum(axis=1).astype(str).to_dict()
    assert grid.column_margin("Total") == counts.sum().astype(str).to_dict()
    for label in CLASSES:
        right = counts.loc[label, label]
        assert reads(grid.row_margin("Sensitivity")[label], "{}", right / counts.loc[label].sum())
        assert reads(grid.column_margin("PPV")[label], "{}", right / counts[label].sum())
    assert grid.column_margin("PPV").get("No answer", "") == ""


def assert_map(grid, expected):
    assert set(grid.cells) == set(expected)
    for place, (text, shade) in grid.cells.items():
        assert reads(text, "{}", expected[place]), place
        assert shade == pytest.approx(expected[place]), place


def test_map_of_sensitivity(full):
    names = [name for name in RATERS if name != "Majority vote"]
    expected = {
        (cohort, label, name): full.value(Key("sensitivity", RATERS[name], cohort, label))
        for cohort, label, name in product(COHORTS, CLASSES, names)
    }
    assert_map(drawn.HeatMap(full.result.plot("sensitivity_map")), expected)


def test_map_of_agreement(full):
    names = [*MODELS, *READERS]
    expected = {
        (cohort, second, first): full.oracle.value(Key("pairwise_kappa", first, cohort, versus=second))
        for cohort, (first, second) in product(COHORTS, combinations(names, 2))
    }
    assert_map(drawn.HeatMap(full.result.plot("agreement")), expected)


@pytest.mark.parametrize("cohort", COHORTS)
def test_flow_of_a_cohort(full, cohort):
    figure, table = full.result.plot("flow"), full.oracle.table
    assert_says(" ".join(text for text, _, _ in drawn.texts(figure)), "{} cases", len(table))
    half = [text for text, x, _ in drawn.texts(figure) if COHORTS[int(x > figure.bbox.width / 2)] == cohort]
    branch, everyone, scored = " ".join(half), table[table["cohort"] == cohort], full.oracle.rows(cohort)
    assert_says(branch, cohort + " {} cases from {} patients", len(everyone), everyone["patient"].nunique())
    assert_says(branch, "Analysed {} cases from {} patients", len(scored), scored["patient"].nunique())
    assert_says(branch, "No reference diagnosis: {}", len(full.oracle.rows(cohort, view="no_reference")))
    assert_says(branch, "Diagnosis not reached: {}", len(full.oracle.rows(cohort, view="unknown")))
    for model in MODELS:
        cases = full.oracle.cases(Key("", model, cohort))
        right, silent = cases.right.sum(), (cases.call == NO_CALL).sum()
        assert_says(
            branch,
            model + ": {} correct, {} incorrect, {} no answer",
            right,
            len(scored) - right - silent,
            silent,
        )


def test_flow_of_the_plain_study(plain):
    text = " ".join(text for text, _, _ in drawn.texts(plain.result.plot("flow")))
    right = plain.oracle.cases(Key("", "model")).right
    assert_says(text, "Analysed {} cases", len(right))
    assert_says(text, "{} correct, {} incorrect", right.sum(), (~right).sum())


def test_flow_of_an_agreement_study():
    # The first four cases have two calls or three. A blank is no read, and "?" is no call.
    reads = {"x": "aabbab?", "y": "ab b ?a", "z": "a b?   "}
    table = pd.DataFrame({name: list(calls) for name, calls in reads.items()}).assign(patient=list("PPQRSTU"))
    result = clineval.evaluate(table, readers=list(reads), abstain=["?"], replicates=20)
    text = " ".join(text for text, _, _ in drawn.texts(result.plot("flow")))
    assert_says(text, "7 cases")
    assert_says(text, "3 excluded Fewer than two diagnoses")
    assert_says(text, "Compared 4 cases from 3 patients")
