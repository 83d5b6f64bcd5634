"""locked.toml gives the same results on a later table, and refuses one that it does not fit."""

import pandas as pd
import pytest

from clineval import InputError, InputWarning
from tests.choices.studies import EVERY_CHOICE, evaluated, two_cohorts, with_old_model, written
from tests.helpers import CLASSES, with_runs
from tests.privacy.searching import files_by_side

MODELS = {"models": EVERY_CHOICE["models"]}
NUMBERS = ["rater", "versus", "metric", "label", "estimate", "numerator", "denominator"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    table, folder = with_old_model(two_cohorts()), tmp_path_factory.mktemp("made")
    result, _ = written(table, folder, **EVERY_CHOICE)
    return table, table[table["cohort"] == "test"], result, folder / "locked.toml"


def under_the_lock(result):
    rows = result.tidy().query("view.str.startswith('locked') and group == 'cohort=test'")
    return rows[NUMBERS].sort_values(NUMBERS[:4], ignore_index=True)


def test_a_later_table_gets_the_same_results_with_no_tuning_rows(made):
    _, later, result, path = made
    for options in (MODELS, EVERY_CHOICE | {"tune_on": "tuning"}):
        again = evaluated(later.sample(frac=1, random_state=0), locked=path, **options)
        pd.testing.assert_frame_equal(under_the_lock(again), under_the_lock(result))
    assert len(under_the_lock(result)) > 60


def test_the_tuning_cases_are_known_again_and_earn_no_go(made):
    table, later, _, path = made
    options = MODELS | {"locked": path.parent, "pass_marks": {"accuracy": 0.5}}
    tuning = table[table["cohort"] == "tuning"].assign(cohort="new quarter")
    assert evaluated(later, **options).verdict == "go"
    again = evaluated(tuning[::-1], **options)
    assert (again.verdict, again.passed) == ("not yet known", False)


def test_the_winner_alone_will_do_if_it_is_named(made):
    _, later, result, path = made
    own = later.drop(columns=[f"old_{name}" for name in CLASSES])
    expected = under_the_lock(result).query("rater == 'new' and versus == ''")["estimate"].tolist()
    named = own.rename(columns=lambda name: name.replace("p_", "new_"))
    assert under_the_lock(evaluated(named, locked=path, probabilities="new_{}"))[
        "estimate"
    ].tolist() == pytest.approx(expected, nan_ok=True)
    with pytest.raises(InputError, match='for the model "new", and this input holds an unnamed model'):
        evaluated(own, locked=path)


def test_other_classes_are_refused_unless_they_are_renamed(made):
    _, later, _, path = made
    renamed = later.rename(columns=lambda name: name.replace("kidney", "renal")).replace("kidney", "renal")
    with pytest.raises(InputError, match='"new" lacks "kidney" and has "renal" too'):
        evaluated(renamed, locked=path, **MODELS)
    assert len(under_the_lock(evaluated(renamed, locked=path, rename={"renal": "kidney"}, **MODELS))) > 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": {"old": "old_{}"}}, 'for the model "new", and this input holds "old"'),
        ({"scale": "score"}, 'gives probabilities, and here "new" gives scores'),
        ({"unit": "patient"}, "one result for each case"),
        ({"aim": {"accuracy": 0.8}}, "aim asks for another choice"),
        ({"select_by": "kappa"}, "select_by asks for another choice"),
        ({"tune_on": "test"}, "not those on which the lock was made"),
        ({"min_confidence": 0.5}, "would change the locked choices"),
    ],
)
def test_what_does_not_fit_is_refused(made, options, message):
    with pytest.raises(InputError, match=message):
        evaluated(made[1], locked=made[3], **MODELS | options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "must start with format = 1"),
        ("power =", "powr =", "powr"),
        (
            "[models.new.expected_shares]\nbreast",
            "[models.new.expected_shares]\nskin",
            "expected share for each class",
        ),
        ('model = "new"', 'model = "newer"', "no choices for its model"),
        ("[made_on]", "[made_on", "must be a TOML file"),
    ],
)
def test_a_damaged_file_is_refused(made, tmp_path, old, new, message):
    (path := tmp_path / "locked.toml").write_text(made[3].read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        evaluated(made[1], locked=path, **MODELS)


def test_a_report_cannot_replace_the_lock_that_it_applies(made):
    with pytest.raises(InputError, match="is an input of this run"):
        evaluated(made[1], locked=made[3], **MODELS).report(made[3].parent)


def test_one_prediction_under_a_lock_of_several_runs_gets_a_warning(tmp_path):
    table = with_runs(two_cohorts(200, 60).assign(predicted=""))
    written(table, tmp_path, aim={"accuracy": 0.8}, case="case")
    with pytest.warns(InputWarning, match="made on 3 runs"):
        evaluated(table.query("run == 1 and cohort == 'test'").drop(columns="run"), locked=tmp_path)


def test_odd_names_come_back_as_they_were(tmp_path):
    names = dict(zip(CLASSES, ['a "b"', "metric", "Şiş.ç", "x\\y", "models"], strict=True))
    table = (
        two_cohorts()
        .replace({"truth": names})
        .rename(columns={f"p_{old}": f"p_{new}" for old, new in names.items()})
    )
    result, _ = written(table, tmp_path, recalibrate=True, aim={"specificity:*": 0.9, "set_coverage": 0.9})
    pd.testing.assert_frame_equal(under_the_lock(evaluated(table, locked=tmp_path)), under_the_lock(result))


def test_it_holds_nothing_private_and_the_real_names_stay_in_private(tmp_path):
    table = two_cohorts().replace({"cohort": {"tuning": "With Lindqvist"}})
    table = table.assign(patient="MRN" + table["patient"], Lindqvist=table["truth"], who="Okafor")
    options = {"rater": "who", "case": "patient", "readers": "Lindqvist"}
    written(
        table,
        tmp_path,
        tune_on="With Lindqvist",
        aim={"Okafor/accuracy": 0.9},
        pass_marks={"accuracy vs Lindqvist@With Lindqvist": -0.5},
        **options,
    )
    public, _ = files_by_side(tmp_path)
    assert not [
        name for name, text in public.items() if any(each in text for each in ("Okafor", "Lindqvist", "MRN"))
    ]
    with pytest.raises(InputError, match=r"real one is in private/locked\.toml"):
        evaluated(table, locked=tmp_path, **options)
    assert len(under_the_lock(evaluated(table, locked=tmp_path / "private", **options)))
