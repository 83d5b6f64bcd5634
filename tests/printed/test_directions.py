"""Each word of direction, both ways: when two sides of the study change places, the word must turn."""

import pytest

from tests.printed.oracle import PANELS, Key
from tests.printed.reading import assert_says
from tests.printed.run import Run
from tests.printed.study import CLASSES, MODELS, READERS, UNKNOWN, full_table

both_ways = pytest.mark.parametrize("word", ["higher", "lower"])
TABLE = full_table()
INTERNAL, EXTERNAL = (TABLE[TABLE["cohort"] == cohort] for cohort in ("internal", "external"))
COLUMNS = {name: [f"{name}_{label}" for label in CLASSES] for name in MODELS}


def quick(table, models=("new",), metrics=("accuracy",), folder=None, **options):
    options |= {
        "models": {name: {"probabilities": name + "_{}"} for name in models},
        "metrics": list(metrics),
    }
    return Run(table, options | {"unknown": [UNKNOWN], "min_confidence": 0.5, "replicates": 200}, folder)


def swapped(table, these, those):
    return table.rename(columns=dict(zip(these + those, those + these, strict=True)))


def clearly(run, key, word):
    """The difference, whose whole interval must be on the side that the word says."""
    interval = run.interval(key)
    assert (interval > 0 if word == "higher" else interval < 0).all(), interval
    return interval


@both_ways
def test_model_against_model(word):
    run = quick(INTERNAL if word == "higher" else swapped(INTERNAL, *COLUMNS.values()), MODELS)
    difference = clearly(run, Key("accuracy", "new", versus="old"), word)
    assert_says(run.findings, f"Accuracy was {word} for new than for old (difference {{ci}}).", difference)


@both_ways
def test_a_clear_accuracy_does_not_stand_in_where_the_primary_metric_shows_nothing(word):
    table = INTERNAL if word == "higher" else swapped(INTERNAL, *COLUMNS.values())
    run = quick(table, MODELS, ["accuracy", "macro_specificity"], primary_metric="macro_specificity")
    unclear = run.interval(Key("macro_specificity", "new", versus="old"))
    wording = "Macro specificity did not clearly differ between new and old (difference {ci})."
    assert_says(run.findings, wording, unclear)
    clearly(run, Key("accuracy", "new", versus="old"), word)
    assert f"accuracy was {word}" not in run.findings.lower()


@pytest.mark.parametrize(
    ("models", "clear", "unclear"),
    [
        (["new", "old", "older", "twin"], "higher than that of old and older", "twin"),
        (["old", "new", "older", "twin"], "lower than that of new and twin", "older"),
    ],
    ids=["higher", "lower"],
)
def test_many_rivals(models, clear, unclear):
    copies = {"older": "old", "twin": "new"}
    table = INTERNAL.assign(
        **{
            f"{copy}_{label}": INTERNAL[f"{name}_{label}"]
            for copy, name in copies.items()
            for label in CLASSES
        }
    )
    subject = f"The accuracy of {models[0]}"
    wording = f"{subject} was {clear}. {subject} did not clearly differ from that of {unclear}."
    assert_says(quick(table, models).findings, wording)


@both_ways
def test_model_against_readers_in_the_findings_and_the_abstract(word, tmp_path):
    # The better model meets the unaided readers, and the worse one the readers at their best.
    model, table = ("new", INTERNAL) if word == "higher" else ("old", swapped(INTERNAL, *PANELS.values()))
    run = quick(table, [model], readers=READERS, margin=0.05)
    difference = clearly(run, Key("accuracy", model, versus="readers"), word)
    claim = {
        "higher": "new was non-inferior and superior to the readers",
        "lower": "Non-inferiority was not shown, and old did worse than the readers",
    }
    wording = claim[word] + " (difference in accuracy {ci}; margin 0.05)."
    assert_says(run.findings, wording, difference)
    abstract = run.result.report(tmp_path, formats=["text"]) / "abstract.txt"
    assert_says(abstract.read_text("utf-8"), wording, difference)


@both_ways
def test_reading_with_aid(word):
    table = INTERNAL if word == "higher" else swapped(INTERNAL, *PANELS.values())
    run = quick(table, readers=READERS, aided=dict(zip(*PANELS.values(), strict=True)))
    difference = clearly(run, Key("accuracy", "aided", versus="readers"), word)
    wording = f"The readers' accuracy was {word} with the aid of new (difference {{ci}})."
    assert_says(run.findings, wording, difference)


@both_ways
def test_cohorts(word):
    turned = TABLE.replace({"cohort": {"internal": "external", "external": "internal"}})
    run = quick(TABLE if word == "higher" else turned, cohort="cohort")
    difference = clearly(run, Key("accuracy", "new", "internal - external"), word)
    better, worse = ("internal", "external") if word == "higher" else ("external", "internal")
    wording = f"for class mix, the accuracy of new was higher in {better} than in {worse} (p < 0.001). "
    wording += "The unadjusted difference, internal minus external, was {ci}. "
    wording += f"Unadjusted accuracy was {{counted}} in {better} and {{counted}} in {worse}."
    each = [run.counted(Key("accuracy", "new", cohort)) for cohort in (better, worse)]
    assert_says(run.findings, wording, difference, *each)


@both_ways
def test_subgroups(word):
    run = quick(EXTERNAL if word == "higher" else EXTERNAL.replace({"sex": {"F": "M", "M": "F"}}), by=["sex"])
    clearly(run, Key("accuracy", "new", sex="F - M"), word)
    better, worse = "FM" if word == "higher" else "MF"
    wording = f"class mix, the accuracy of new was higher for sex = {better} than for {worse} (p < 0.001). "
    wording += f"Unadjusted accuracy was {{counted}} for sex = {better} and {{counted}} for {worse}."
    each = [run.counted(Key("accuracy", "new", sex=sex)) for sex in (better, worse)]
    assert_says(run.findings, wording, *each)


@pytest.mark.parametrize(("word", "power"), [("over", 6), ("under", 0.2)])
def test_confidence_of_several_models(word, power):
    table = INTERNAL.copy()
    for columns in COLUMNS.values():
        table[columns] = (table[columns] ** power).div((table[columns] ** power).sum(axis=1), axis=0)
    run = quick(table, MODELS, ["accuracy", "top_call_oe_ratio"])
    ratios = [run.interval(Key("top_call_oe_ratio", name)) for name in MODELS]
    assert all((ratio < 1 if word == "over" else ratio > 1).all() for ratio in ratios)
    for name, ratio in zip(MODELS, ratios, strict=True):
        wording = f"{name} was {word}confident (observed-to-expected ratio of correct predictions {{ci}})."
        assert_says(run.findings, wording, ratio)
