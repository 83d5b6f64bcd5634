"""What has changed since an earlier review whose cohorts, models and marks all differ from each other."""

import numpy as np
import pytest

from tests.document.building import printed
from tests.verdict.by_hand import blocks, evaluate, join, paragraph, scored

CHANGED, SINCE = "Changed since the earlier review.", "Since the earlier report"
MARKS = {"accuracy": 0.7, "sensitivity:a <": 0.99, "sensitivity:b <": 0.99, "old/recall:a": 0.3}


def model(name, *errors):
    sizes = {"train": 30, "north": 60, "south": 80}
    parts = [
        scored(size, count, 100 * index, site=site, model=name)
        for index, ((site, size), count) in enumerate(zip(sizes.items(), errors, strict=True))
    ]
    return join(*parts)


TABLE = join(model("old", 3, 20, 30), model("new", 0, 6, 12))


def review(table=TABLE, marks=MARKS, **options):
    usual = {"rater": "model", "lead": "new", "cohort": "site", "template": "internal-review"}
    return evaluate(table, marks, **usual | {"publish": ["old", "new", "site"]} | options)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return review().report(tmp_path_factory.mktemp("earlier"))


def since(result):
    pages = [*blocks(result, "verdict"), *blocks(result, "review")]
    return next(block for block in pages if getattr(block, "title", "") == SINCE)


def side_by_side(result):
    return [(name, cell[:5], cell.rpartition(" ")[2]) for name, cell in printed(since(result))]


def test_a_raised_ceiling_is_easier_and_another_spelling_is_the_same_mark(earlier):
    marks = {
        "new/accuracy": 0.75,
        "recall:a ≤": 0.98,
        "Sensitivity:B <=": 0.995,
        "recall:a": 0.3,
        "npv:a": 0.3,
    }
    assert paragraph(review(marks=marks, earlier=earlier), CHANGED) == (
        'The pass mark "sensitivity:b <" was raised from 0.99 to 0.995, which is easier to meet. '
        'The pass mark "old/sensitivity:a" of 0.3 was dropped. '
        'The pass mark "accuracy" was raised from 0.7 to 0.75. '
        'The pass mark "sensitivity:a <" was lowered from 0.99 to 0.98. Two pass marks were added.'
    )


def test_a_mark_on_the_other_side_or_on_another_group_is_another_mark(earlier):
    marks = {"accuracy@north": 0.7, "sensitivity:a >": 0.99, "sensitivity:b <": 0.99, "old/recall:a": 0.3}
    assert paragraph(review(marks=marks, earlier=earlier), CHANGED) == (
        'The pass mark "accuracy" of 0.7 was dropped. The pass mark "sensitivity:a <" of 0.99 was dropped. '
        "Two pass marks were added."
    )


def test_the_cases_tested_are_the_leading_model_s_and_none_of_training(earlier):
    table = TABLE[(TABLE["model"] == "old") | (TABLE["case"] < 275)].replace({"north": "east"})
    result = review(table, earlier=earlier)
    assert paragraph(result, CHANGED) == (
        "The data file differs: 135 cases were tested, against 140. This review lacks cohort north. "
        "This review adds cohort east."
    )
    assert side_by_side(result) == [
        ("Cohort south, earlier", "0.850", "80"),
        ("Cohort south, now", "0.840", "75"),
    ]


def test_each_cohort_s_lead_is_set_beside_the_earlier_lead_in_the_cohort_of_that_name(earlier):
    result = review(lead="old", earlier=earlier)
    assert side_by_side(result) == [
        ("Cohort north, earlier", "0.900", "60"),
        ("Cohort north, now", "0.667", "60"),
        ("Cohort south, earlier", "0.850", "80"),
        ("Cohort south, now", "0.625", "80"),
    ]
    assert paragraph(result, CHANGED) == "old leads, where new did."
    assert since(result).caption == "Its verdict was go. Its table of cases was the same."


class TestOptions:
    table = scored(60, 6, patient=np.arange(60) // 4 * 2 + np.arange(60) % 2, remark="none")
    table = table.assign(again=table["predicted"], gold=table["truth"], person=table["patient"])
    usual = {"truth": "truth", "predicted": "predicted", "patient": "patient"}  # noqa: RUF012

    def test_each_that_bears_on_the_verdict_is_named(self, tmp_path):
        earlier = evaluate(self.table, {"accuracy": 0.6}, **self.usual).report(tmp_path)
        options = {
            "unknown": "pending",
            "abstain": "unsure",
            "rename": {"a": "c"},
            "unit": "patient",
            "ignore": "remark",
            "target_mix": {"c": 0.3, "b": 0.7},
            "level": 0.9,
            "interval": "percentile",
            "accept": "lenient_interval",
            "truth": "gold",
            "predicted": "again",
            "patient": "person",
            "families": {"all": ["b", "c"]},
        }
        result = evaluate(self.table, {"accuracy": 0.6}, earlier=earlier, seed=7, **options)
        sentences = paragraph(result, CHANGED).split("The option ")[1:]
        assert [sentence.split()[0] for sentence in sentences] == list(options)
        assert "level is 0.9, and was 0.95. " in sentences


def external(**runs):
    ((column, count),) = runs.items()
    return join(*(scored(40, run, 100, cohort="second", **{column: run}) for run in range(count)))


POOLED = scored(45, 2, cohort="first", fold=np.arange(45) % 3)


@pytest.mark.parametrize(
    ("table", "runs"),
    [
        (join(scored(40, 2, cohort="first", run=0), external(run=3)), 3),
        (external(fold=3), 3),
        (join(*(join(POOLED, external(fold=2)).assign(seed=seed) for seed in range(2))), 4),
    ],
    ids=["runs in a later cohort", "folds as runs", "seeds of pooled and single folds"],
)
def test_the_runs_are_counted_alike_in_both_reviews(table, runs, tmp_path):
    evaluate(table, cohort="cohort").report(tmp_path)
    assert paragraph(evaluate(table, cohort="cohort", earlier=tmp_path), CHANGED) == ""
    later = evaluate(POOLED, cohort="cohort", earlier=tmp_path)
    assert f"The model has 1 run, where it had {runs}." in paragraph(later, CHANGED)
