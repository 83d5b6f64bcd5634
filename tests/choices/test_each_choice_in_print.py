"""Each sentence and cell on the choices, where models, cohorts, aims, cases and patients all differ."""

from dataclasses import replace

import numpy as np
import pytest

from clineval.questions.choices.report_findings import describe_aims_not_shown, describe_lock
from clineval.questions.choices.report_methods import describe_choice_methods
from clineval.questions.recalibration.report import describe_recalibration_methods
from clineval.report.blocks import Figure, ReportTable, Subhead
from clineval.report.findings import collect_statements
from clineval.report.report import Report
from clineval.results.lock import ModelChoices, Recalibration, Threshold
from tests.choices.counted import COLON, LUNG, OVARY, THREE, counted
from tests.document.spelled import blocks_in, report_of
from tests.printed import drawn
from tests.verdict.reviews import stack

UNSURE = (0.5, 0.4, 0.1)
TUNING = counted(
    THREE, (40, "lung", *LUNG), (20, "colon", *COLON), (10, "ovary", *OVARY), (6, "colon", *UNSURE)
)
TEST = counted(
    THREE,
    *[(8, "lung", *LUNG), (2, "lung", *UNSURE)],
    *[(2, "colon", *LUNG), (5, "colon", *COLON), (4, "colon", *UNSURE)],
    *[(1, "ovary", *COLON), (3, "ovary", *OVARY)],
)
CLASSES = ("colon", "lung", "ovary")
CUT_OFF = Threshold("accuracy", 0.95, 70, 0.8)
FIT, PRIOR = Recalibration({}, 1.5), Recalibration({})


@pytest.fixture(scope="module")
def report():
    """`new` wins from second place. The first two tuning cases are of one patient, and so are test pairs."""
    table = stack("cohort", tuning=TUNING, test=TEST)
    table = table.assign(
        patient=np.r_[1, np.arange(1, 76), 100 + np.arange(25) // 2],
        o_lung=table["p_lung"] / 2 + 0.3,
        o_colon=table["p_colon"] / 2 + 0.15,
        o_ovary=table["p_ovary"] / 2 + 0.05,
    )
    aims = {"accuracy": 0.95, "old/accuracy": 0.7, "set_coverage": 0.95, "old/set_coverage": 0.8}
    aims |= {"sensitivity:lung": 0.9, "ppv:colon": 0.7, "sensitivity:ovary": 0.95}
    metrics = "accuracy balanced_accuracy confident_share confident_accuracy"
    metrics += " answer_rate set_coverage set_size single_set_rate"
    return report_of(
        table,
        **{name: name for name in ("truth", "cohort", "patient")},
        models={"old": "o_{}", "new": "p_{}"},
        select_by="log_loss",
        level=0.9,
        aim=aims,
        metrics=metrics.split(),
    )


def table_in(report, anchor, section="choices"):
    (table,) = (block for block in blocks_in(report, section, ReportTable) if block.anchor == anchor)
    return table


def lines(table):
    """Each row as one text, without the intervals."""
    return [
        row.text if isinstance(row, Subhead) else " | ".join(str(cell).split(" (")[0] for cell in row)
        for row in table.rows
    ]


def with_lock(report, lead, other=None, made_on=None, **options):
    """The same results under other choices for `new`, and perhaps for `old`."""
    results = report.results
    models = {"old": other or ModelChoices("probabilities", CLASSES), "new": lead}
    made_on = replace(results.lock.made_on, **{"selected_by": None} | (made_on or {}))
    lock = replace(results.lock, models=models, made_on=made_on)
    return Report.from_results(
        replace(results, lock=lock, options=results.options.model_copy(update=options))
    )


def said(report, describe):
    return report.write(list(describe(report)))


def methods(report, describe=describe_choice_methods):
    return list(describe(report, lambda work: f"[{work.split()[0]}]"))


def test_the_finding_tells_of_the_winner_in_the_test_cohort_alone(report):
    found = {each.topic: each.render(report) for each in collect_statements(report)}
    text = found["Operating point"]
    assert text.startswith(
        "The choices were made on 75 patients in the tuning cohort. The best of two models by log loss was "
        "new. It answers when its highest probability is at least 0.9, a cut-off chosen for an accuracy of "
        "0.95 on answered cases. Its differential diagnosis was set for a coverage of 0.95. There is a "
        "threshold for each of two classes. At the locked confidence cut-off, the answer rate of new was "
        "0.760 (90% CI "
    )
    assert "; 19 of 25) in the test cohort. Accuracy on the answered cases was 0.842 (" in text
    assert "; 16 of 19). The coverage of the differential was 0.880 (" in text  # 22 of 25
    assert text.endswith(") at a mean length of 1.24.")  # 31 diagnoses for 25 cases
    assert found["Aim not shown"] == (  # 0.95 to the power of 59 is the first under 0.05
        "For ovary, a sensitivity of 0.95 could not be shown on 10 patients, and would need about 59."
    )
    loss = -(70 * np.log(0.9) + 6 * np.log(0.4)) / 76
    selection = found["Model selection"]
    assert selection.startswith(f"In the tuning cohort, the log loss of new was {loss:.3f} before and ")
    assert selection.endswith(") after correction for its selection among two models.")


def test_the_lock_counts_cases_and_patients_apart(report):
    lock = report.results.lock
    assert (lock.made_on.cases, lock.made_on.patients, lock.made_on.candidates) == (76, 75, 2)
    assert (lock.model, lock.level, lock.made_on.cohort) == ("new", 0.9, "tuning")
    sought_on = {label: each.patients for label, each in lock.lead_choices.class_thresholds.items()}
    assert sought_on == {"lung": 39, "colon": 75, "ovary": 10}
    means = TUNING.filter(like="p_").mean() + 1 / 76
    expected = {label: means[f"p_{label}"] for label in CLASSES}
    assert lock.lead_choices.expected_shares == pytest.approx(expected, abs=1e-5)


def test_each_model_is_scored_at_its_own_cut_off_in_each_cohort(report):
    table = table_in(report, "cut-offs")
    assert lines(table) == [
        "Tuning cohort (not a test)",
        "new | 0.9 | 70/76 | 0.921 | 70/70 | 1.000 | 1.000",
        f"old | 0.5 | 76/76 | 1.000 | 70/76 | 0.921 | {(2 + 20 / 26) / 3:.3f}",
        "Test cohort",
        f"new | 0.9 | 19/25 | 0.760 | 16/19 | 0.842 | {(1 + 5 / 7 + 3 / 4) / 3:.3f}",
        f"old | 0.5 | 25/25 | 1.000 | 18/25 | 0.720 | {(1 + 5 / 11 + 3 / 4) / 3:.3f}",
    ]
    assert "an accuracy of 0.95 on answered cases and an accuracy of 0.7 on answered cases" in table.caption
    assert "With runs" not in table.footnote


def test_models_are_compared_on_the_cases_that_both_answered(report):
    test = report.test_cohorts[0]
    new = report.get_subject(test, "new")
    found = {
        metric: new.get(metric, view="locked", versus="old")
        for metric in ("answer_rate", "accuracy", "set_coverage", "set_size")
    }
    assert {metric: (row.estimate, row.cases) for metric, row in found.items()} == {
        "answer_rate": (pytest.approx(-6 / 25), 25),
        "accuracy": (0, 19),
        "set_coverage": (pytest.approx(4 / 25), 25),
        "set_size": (pytest.approx(6 / 25), 25),
    }


def test_the_differentials_are_the_winners_and_by_class_those_of_the_test_cohort(report):
    """`new` lists colon beside lung for the unsure cases, and `old` does not."""
    overall = lines(table_in(report, "differentials"))
    assert "Coverage | 76/76 | 1.000 | 22/25 | 0.880" in overall
    assert "One diagnosis | 70/76 | 0.921 | 19/25 | 0.760" in overall
    assert lines(table_in(report, "class-differentials")) == [
        "lung | 10/10 | 1.00",
        "colon | 9/11 | 0.82",
        "ovary | 3/4 | 0.75",
    ]
    assert lines(table_in(report, "model-differentials")) == [
        "Test cohort",
        "new | 22/25 | 0.880 | 1.24 | 0.760",
        "old | 18/25 | 0.720 | 1.00 | 1.000",
    ]
    heading, (first, second, of_lists, holds_truth) = table_in(report, "pairs").rows
    assert (heading.text, first, second) == ("Test cohort", "colon", "lung")
    assert (of_lists.values[:2], holds_truth.values[:2]) == ((6, 25), (6, 6))


def test_classes_with_different_aims_each_show_their_own(report):
    table = table_in(report, "class-thresholds")
    assert lines(table) == [
        "Test cohort",
        "lung | Sensitivity 0.9 | 0.9 | 8/10 | 0.80 | 13/15 | 0.867 | 8/10 | 0.80",
        "colon | PPV 0.7 | 0.4 | 9/11 | 0.82 | 11/14 | 0.786 | 9/12 | 0.75",
    ]
    assert table.caption.startswith("Results of new in the test cohort.")
    assert "was set for" not in table.caption
    assert lines(table_in(report, "aims-not-shown")) == ["ovary | Sensitivity 0.95 | 10 | 59"]


def test_an_aim_that_all_classes_share_is_in_the_caption(report):
    shared = {label: Threshold("ppv", 0.7, 75, 0.4) for label in ("lung", "colon")}
    lead = ModelChoices("probabilities", CLASSES, class_thresholds=shared)
    table = table_in(with_lock(report, lead), "class-thresholds")
    assert table.caption.endswith("Each was set for a PPV of 0.7.")
    assert [column.title for column in table.columns[:2]] == ["Class", "Threshold"]


def test_each_curve_of_confidence_marks_its_own_locked_cut_off(report):
    figure, *_ = blocks_in(report, "abstention", Figure)
    shown = drawn.to_figure(figure.chart)
    points = [tuple(drawn.points(axes, "At the locked cut-off")[0]) for axes in shown.axes]
    assert sorted(points) == [
        pytest.approx(each) for each in [(19 / 25, 16 / 19), (70 / 76, 1), (1, 18 / 25), (1, 70 / 76)]
    ]
    assert drawn.legend(shown) == ["At each cut-off of confidence", "At the locked cut-off"]
    assert shown.axes[0].get_yticks()[0] == pytest.approx(0.6)  # the tenth that is 0.05 or more under 18/25
    for axes in shown.axes:
        _, low, high = drawn.band(axes)
        _, y = drawn.curve(axes, "At each cut-off of confidence").T
        assert (low < y).all()
        assert (y <= high).all()
    assert "pointwise 90% confidence interval" in figure.caption
    assert "recalibration" not in figure.caption


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"cut_off": CUT_OFF, "output": "confidence"},
            "new answers when its confidence is at least 0.8, a cut-off chosen for an accuracy of 0.95 on "
            "answered cases.",
        ),
        (
            {"cut_off": CUT_OFF, "recalibration": PRIOR, "family_cut_offs": (replace(CUT_OFF, value=None),)},
            "new answers when its highest recalibrated probability is at least 0.8, a cut-off chosen for "
            "an accuracy of 0.95 on answered cases.",
        ),
        (
            {"cut_off": replace(CUT_OFF, value=None), "recalibration": FIT},
            "The probabilities of new are recalibrated.",
        ),
        (
            {"recalibration": FIT, "differential": Threshold("set_coverage", 0.9, 75)},
            "The probabilities of new are recalibrated.",
        ),
        (
            {"class_thresholds": {"lung": Threshold("ppv", 0.7, 75, 0), "colon": Threshold("ppv", 0.7, 75)}},
            "There is a threshold for one class.",
        ),
        (
            {"classes": CLASSES[:2], "class_thresholds": {"lung": Threshold("specificity", 0.9, 26, 0.35)}},
            "new predicts lung at a probability of 0.35 or more, a threshold chosen for a specificity "
            "of 0.9.",
        ),
    ],
)
def test_only_the_leading_models_choices_that_were_shown_are_told(report, given, expected):
    lead = ModelChoices(**{"output": "probabilities", "classes": CLASSES} | given)
    changed = with_lock(report, lead, other=report.results.lock.lead_choices)
    opening = "The choices were made on 75 patients in the tuning cohort. "
    assert said(changed, describe_lock) == opening + expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {
                "cut_off": Threshold("accuracy", 0.99, 70),
                "differential": Threshold("set_coverage", 0.9, 1, None, 29),
            },
            "An accuracy of 0.99 on answered cases could not be shown on 70 patients, and more are unlikely "
            "to help. A coverage of 0.9 could not be shown on 1 patient, and would need about 29.",
        ),
        (
            {"classes": CLASSES[:2], "class_thresholds": {"lung": Threshold("ppv", 0.9, 26, None, 40)}},
            "A PPV of 0.9 could not be shown on 26 patients, and would need about 40.",
        ),
        (
            {
                "class_thresholds": {
                    "colon": Threshold("ppv", 0.9, 26, None, 90),
                    "lung": Threshold("ppv", 0.9, 26, 0.5),
                    "ovary": Threshold("ppv", 0.9, 26, None, 40),
                }
            },
            "Two of three classes have no threshold, since tuning could not show their aim (colon and "
            "ovary). Each would need 40 patients or more.",
        ),
    ],
)
def test_each_aim_that_was_not_shown_is_told_once(report, given, expected):
    lead = ModelChoices(**{"output": "probabilities", "classes": CLASSES} | given)
    assert said(with_lock(report, lead), describe_aims_not_shown) == expected


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy", "For an accuracy or a PPV, cut-offs were tested from the highest down [Angelopoulos], "),
        ("ppv", "For an accuracy or a PPV, cut-offs were tested from the highest down [Angelopoulos], "),
        ("sensitivity", "For a sensitivity or a specificity, the threshold is the last"),
        ("specificity", "For a sensitivity or a specificity, the threshold is the last"),
        ("set_coverage", "A differential is a split-conformal set"),
    ],
)
def test_the_methods_tell_of_a_kind_of_aim_that_only_another_model_has(report, metric, expected):
    threshold = Threshold(metric, 0.8, 75, 0.5)
    by_metric = {"accuracy": {"cut_off": threshold}, "set_coverage": {"differential": threshold}}
    given = by_metric.get(metric, {"class_thresholds": {"lung": threshold}})
    plain = ModelChoices("probabilities", CLASSES, recalibration=PRIOR)
    where, confidence, how, last = methods(with_lock(report, plain, other=replace(plain, **given)))
    assert where == "Every choice was made on the tuning cohort alone."
    assert confidence.startswith("Each aim was to hold with 90% confidence")
    assert how.startswith(expected)
    assert last == "The intervals treat the choices as given."


def test_the_methods_of_an_earlier_lock_give_its_patients_and_its_own_level(report):
    lead = ModelChoices("probabilities", CLASSES, cut_off=CUT_OFF)
    where, confidence, *_ = methods(with_lock(report, lead, locked="locked.toml", level=0.99))
    assert where == "Every choice was made earlier, on 75 patients, and applied unchanged."
    assert confidence.startswith("Each aim was to hold with 90% confidence")


def test_without_aims_or_recalibration_the_methods_tell_of_neither(report):
    plain = with_lock(report, ModelChoices("probabilities", CLASSES))
    assert methods(plain) == ["Every choice was made on the tuning cohort alone."]
    assert methods(plain, describe_recalibration_methods) == []
