"""What a review says has changed since an earlier one, and which results it sets side by side."""

import pytest

from tests.document.building import printed
from tests.helpers import row
from tests.verdict.by_hand import blocks, evaluate, join, paragraph, scored, titled
from tests.verdict.reviews import cohort, new_patients, stack

MARK = {"accuracy": 0.7}
CHANGED, SINCE = "Changed since the earlier review.", "Since the earlier report"
TUNED = stack(tuning=cohort(200, 0), test=new_patients(150))


def review(table=None, marks=MARK, **options):
    return evaluate(table, marks, template="internal-review", **options)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """54 of 60 were right."""
    return review(scored(60, 6), metrics=["accuracy", "balanced_accuracy"]).report(
        tmp_path_factory.mktemp("one")
    )


def test_arrays_that_changed_are_other_data(tmp_path):
    def of_arrays(errors, **options):
        table = scored(60, errors)
        return review(truth=table["truth"].to_numpy(), predicted=table["predicted"].to_numpy(), **options)

    of_arrays(6).report(tmp_path)
    assert paragraph(of_arrays(6, earlier=tmp_path), CHANGED) == ""
    assert paragraph(of_arrays(3, earlier=tmp_path), CHANGED).startswith("The data file differs")


def test_a_joined_table_that_changed_or_was_dropped_is_other_data(tmp_path):
    table, listed = scored(60, 6), scored(70)[["case"]].assign(age=50)
    review(table, join=listed).report(tmp_path)
    assert paragraph(review(table, join=listed, earlier=tmp_path), CHANGED) == ""
    for options in ({"join": listed[:60]}, {}):
        assert "The data file differs" in paragraph(review(table, earlier=tmp_path, **options), CHANGED)


def test_a_recalibrated_model_is_set_beside_the_earlier_one_as_it_was_given(earlier):
    result = review(TUNED, cohort="cohort", tune_on="tuning", recalibrate=True, earlier=earlier)
    table = titled(result, "verdict", SINCE)
    now = row(result.tidy(), "accuracy", group="cohort=test", view="locked_all")["estimate"]
    assert now != row(result.tidy(), "accuracy", group="cohort=test")["estimate"]
    assert [column.title for column in table.columns] == ["", "Accuracy as locked"]
    assert [cell[:5] for _, cell in printed(table)] == ["0.900", f"{now:.3f}"]


def test_differentials_are_compared_by_their_coverage_first(tmp_path):
    options = {"cohort": "cohort", "aim": {"set_coverage": 0.9}, "metrics": ["accuracy", "set_coverage"]}
    review(TUNED, **options).report(tmp_path)
    table = titled(review(TUNED, earlier=tmp_path, **options), "verdict", SINCE)
    first, second = (column.title.lower() for column in table.columns[1:])
    assert "coverage" in first and second == "accuracy"


def test_an_earlier_review_with_no_accuracy_has_no_result_and_no_count_to_compare(tmp_path):
    review(scored(60, 6), {"kappa": 0.1}, metrics=["kappa"]).report(tmp_path)
    result = review(scored(80, 6), {"kappa": 0.1}, earlier=tmp_path)
    assert paragraph(result, CHANGED) == "The data file differs."
    assert paragraph(result, f"{SINCE}.") == (
        "Its verdict was go. It has no headline result that this report has too."
    )


def test_a_cohort_with_no_room_among_the_headlines_is_not_compared(tmp_path):
    table = join(*(scored(20, 0, 100 * index, cohort=name) for index, name in enumerate("ABCDE")))
    review(table, cohort="cohort").report(tmp_path)
    result = review(table, cohort="cohort", earlier=tmp_path)
    pages = [*blocks(result, "verdict"), *blocks(result, "review")]
    (since,) = (block for block in pages if getattr(block, "title", "") == SINCE)
    assert [name.split(",")[0][-1] for name, _ in printed(since)] == list("AABBCCDD")


def test_a_mark_on_a_private_subgroup_is_followed_behind_its_placeholder(tmp_path):
    table = scored(60, 3, ward=["east", "east", "west", "west"] * 15)
    marks = {"accuracy": 0.7, "accuracy@ward=east": 0.6}
    review(table, marks, by="ward").report(tmp_path)
    assert paragraph(review(table, marks, by="ward", earlier=tmp_path), CHANGED) == ""
    later = review(table, {"accuracy": 0.75, "accuracy@ward=east": 0.5}, by="ward", earlier=tmp_path)
    first, second = paragraph(later, CHANGED).split(". ")
    assert first.endswith("was lowered from 0.6 to 0.5, which is easier to meet")
    assert second == 'The pass mark "accuracy" was raised from 0.7 to 0.75.'


def test_an_aim_that_the_lock_now_holds_is_no_change(tmp_path):
    options = {"cohort": "cohort", "aim": {"accuracy": 0.9}}
    review(TUNED, **options).report(tmp_path)
    later = review(TUNED, cohort="cohort", locked=tmp_path / "locked.toml", earlier=tmp_path)
    assert paragraph(later, CHANGED) == ""
