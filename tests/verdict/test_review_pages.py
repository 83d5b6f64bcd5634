"""The tables and sentences of an internal review that depend on the lock and on the number of classes."""

import numpy as np
import pytest

from clineval.questions.participants.report import INPUT_TOPIC
from tests.document.building import printed
from tests.helpers import COLUMNS, row
from tests.verdict.by_hand import blocks, counted, evaluate, join, paragraph, titled
from tests.verdict.reviews import cohort, new_patients, stack

MARK = {"accuracy": 0.7}
REVIEW = {"template": "internal-review", "metrics": ["accuracy", "sensitivity"]}
TUNED = stack(tuning=cohort(200, 0), test=new_patients(150))


@pytest.fixture(scope="module")
def recalibrated():
    return evaluate(TUNED, MARK, cohort="cohort", tune_on="tuning", recalibrate=True, **REVIEW)


def test_a_recalibrated_model_is_shown_as_locked_and_with_no_cut_off(recalibrated):
    table = titled(recalibrated, "verdict", "Every model")
    frame, keys = recalibrated.tidy(), {"group": "cohort=test"}
    right = row(frame, "accuracy", view="locked_all", **keys)["numerator"]
    assert right != row(frame, "accuracy", **keys)["numerator"]
    assert [line[:2] for line in printed(table)] == [["Model", f"{right:.0f}/150"]] and len(
        table.columns
    ) == 3
    assert table.footnote.startswith(
        "On all cases, the model is as locked, and any other as it was given. In parentheses"
    )


def test_so_are_its_classes_but_not_the_further_findings(recalibrated):
    assert (
        "on all cases, as locked. The weakest" in titled(recalibrated, "review", "Results by class").caption
    )
    assert paragraph(recalibrated, "The study.").endswith("are about the models without the locked choices.")


def test_with_many_models_only_the_leading_ones_are_shown():
    table = join(*(TUNED.assign(model=f"m{index}") for index in range(11)))
    options = {"cohort": "cohort", "rater": "model", "case": "patient", "aim": {"accuracy": 0.9}}
    result = evaluate(table, MARK, **options, **REVIEW | {"metrics": ["accuracy"]})
    titles = [getattr(block, "title", "") for name in ("verdict", "review") for block in blocks(result, name)]
    assert "The leading models" in titles and "Every model" not in titles


def test_the_table_of_classes_says_if_any_cohort_s_are_cut_short():
    many = counted(*((6, f"class {index}", f"class {index}") for index in range(70))).assign(cohort="wide")
    few = many[:12].assign(cohort="narrow", case=range(1000, 1012))
    table = titled(evaluate(join(few, many), MARK, cohort="cohort", **REVIEW), "review", "Results by class")
    assert f"Only the weakest {len(printed(table)) - 2} are shown" in table.caption


def test_the_first_three_warnings_are_printed_and_the_rest_are_counted():
    """They are of blank ages, a blank column, blank patients, blank rows and classes that the mix lacks."""
    table = new_patients(100).assign(age=[None] * 2 + [50] * 98, p_liver=np.nan)
    table.loc[10:12, "patient"] = None
    table.loc[20:22, COLUMNS] = np.nan
    mix = {"colon": 0.5, "lung": 0.5}
    result = evaluate(table, where="age>18", target_mix=mix, **REVIEW)
    *shown, last = paragraph(result, f"{INPUT_TOPIC}.").split(". ")
    assert len(shown) == 3 and last == "The tripod template lists all 5 such warnings."
