"""What is printed and drawn of runs, folds, scores and a lone confidence."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import clineval
from clineval.api import pipeline
from clineval.report.blocks import Figure, Heading, Paragraph, ReportTable
from clineval.report.report import INTERVALS_OF_RUNS
from clineval.writers.diff import compare_folders
from clineval.writers.text import to_text
from tests.document.building import (
    abstract_sentence,
    build_document,
    by_name,
    figures_in,
    main_text,
    methods_text,
    table_of,
    tables_in,
)
from tests.helpers import CLASSES, COLUMNS, most_probable, simulated, with_readers, with_runs
from tests.printed import drawn
from tests.statistics.test_model_outputs import MARKER, ONE_SCORE, RATINGS, SURE
from tests.statistics.test_runs import (
    CASES,
    EVERY_VIEW,
    FOLDS,
    IN_FOLDS,
    NAMED,
    RUNS,
    accuracy,
    auroc,
    ensemble_of,
    of_runs,
    overlapping,
)


def analysed(table, **options):
    return pipeline.run(table, {"replicates": 200} | options)[0]


def flat(text):
    return " ".join(text.split())


def words_of(blocks):
    kinds = {Heading: ["text"], Paragraph: ["lead", "text"], Figure: ["title", "caption"]}
    kinds[ReportTable] = ["title", "caption", "footnote"]
    return " ".join(getattr(block, name) for block in blocks for name in kinds.get(type(block), ()))


@pytest.fixture(scope="module")
def results():
    return analysed(RUNS, **NAMED)


def test_the_table_of_runs(results):
    rows, values = by_name(tables_in(results, "runs")["Results of each run"]), of_runs(RUNS, accuracy)
    assert list(rows) == ["Run 1", "Run 2", "Run 3", "Mean of 3 runs", "SD", "Range", "Ensemble"]
    expected = [*values, values.mean(), values.std(ddof=1), values.min(), accuracy(ensemble_of(RUNS))]
    assert [each["Accuracy Estimate"][:5] for each in rows.values()] == [f"{each:.3f}" for each in expected]
    assert rows["Range"]["Accuracy Estimate"].endswith(f"to {values.max():.3f}")
    assert rows["Mean of 3 runs"]["Accuracy n/N"] == f"{values.mean() * len(CASES):.4g}/{len(CASES)}"


def test_the_figure_of_runs(results):
    axes = drawn.panel(figures_in(results, "runs")["Performance by run"], "Accuracy")
    values = of_runs(RUNS, accuracy)
    assert drawn.points(axes)[:, 0] == pytest.approx([*values, values.mean(), accuracy(ensemble_of(RUNS))])


def test_the_drawn_roc_curve_has_the_area_that_is_printed_above_it(results):
    axes = drawn.panel(
        figures_in(results, "probabilities")["Receiver operating characteristic curves"], "ovary"
    )
    expected = of_runs(RUNS, lambda run: auroc(run, "ovary")).mean()
    assert metrics.auc(*max(drawn.curves(axes), key=len).T) == pytest.approx(expected, abs=0.002)
    assert f"{expected:.3f}" in drawn.above(axes)


def test_counts_are_printed_as_means_with_a_decimal(results):
    called, is_lung = most_probable(RUNS) == "lung", RUNS["truth"] == "lung"
    counts = {
        "TP": called & is_lung,
        "FP": called & ~is_lung,
        "FN": ~called & is_lung,
        "TN": ~called & ~is_lung,
    }
    expected = {name: f"{each.sum() / 3:.1f}".removesuffix(".0") for name, each in counts.items()}
    table = tables_in(results, "calls")["Two-by-two counts by class"]
    assert expected.items() <= by_name(table)["lung"].items() and "means over 3 runs" in table.footnote
    assert any("." in each for each in expected.values())
    assert expected["TP"] in [
        text for text, *_ in drawn.texts(figures_in(results, "calls")["Confusion matrix"])
    ]
    flow = " ".join(text for text, *_ in drawn.texts(figures_in(results, "participants")["Flow of cases"]))
    assert f"mean of 3 runs: {accuracy(RUNS) * len(CASES):.4g} correct" in flow


def test_mean_counts_that_do_not_fit_their_cells_go_into_a_table():
    truth = np.arange(1800) % 60
    runs = [pd.DataFrame({"truth": truth, "predicted": np.roll(truth, 1)}).assign(run=1)]
    runs += [pd.DataFrame({"truth": truth, "predicted": truth}).assign(run=run) for run in (2, 3, 4)]
    table = pd.concat(runs).rename_axis("case").reset_index()
    results = analysed(table, case="case", run="run", metrics="accuracy", replicates=20)
    rows = by_name(tables_in(results, "calls")["Counts of the confusion matrix"])
    assert {row["Correct"] for row in rows.values()} == {"22.5"}


def test_every_table_and_figure_of_results_says_that_it_is_over_runs(results):
    others = {"characteristics", "checklist", "definitions", "options", "flow"}
    for block in build_document(results).blocks:
        if isinstance(block, ReportTable | Figure) and block.anchor not in others:
            assert "runs" in words_of([block]), block.anchor


def test_each_output_says_which_uncertainty_an_interval_holds(results):
    def balanced(run):
        return metrics.balanced_accuracy_score(run["truth"], most_probable(run))

    values, document = of_runs(RUNS, balanced), build_document(results)
    spread = f"ranged from {values.min():.3f} to {values.max():.3f} (SD {values.std(ddof=1):.3f}"
    first_page = document.blocks[: [getattr(each, "text", "") for each in document.blocks].index("Contents")]
    console = flat(str(clineval.evaluate(RUNS, replicates=20, **NAMED)))
    for text in (main_text(results), words_of(first_page), console):
        assert spread in text and INTERVALS_OF_RUNS in text.lower()
    assert INTERVALS_OF_RUNS in words_of(methods_text(results))
    assert f"Mean balanced accuracy over 3 training runs was {values.mean():.3f} (" in abstract_sentence(
        results
    )
    assert "Mean counts of 3 runs" in console and "Results of each run" in console


@pytest.mark.parametrize(("right", "is_flagged"), [((0, 1, 2), False), ((0, 0, 1), True)])
def test_the_finding_on_guessing_agrees_with_the_interval_of_a_mean(right, is_flagged):
    # Of 48 cases of two equal classes, each run has 27 to 29 right: its own share, or that of another run.
    truth = np.arange(48) % 2
    hits = [(np.arange(48) - 16 * start) % 48 < 27 + run for run, start in enumerate(right)]
    table = pd.concat(
        pd.DataFrame({"case": range(48), "run": run, "truth": truth, "predicted": truth ^ ~each})
        for run, each in enumerate(hits)
    )
    text = flat(str(clineval.evaluate(table)))
    low = float(text.split("Accuracy : 0.583 (")[1].split(",")[0])
    assert (low <= 0.5, "not clearly above" in text) == (is_flagged, is_flagged)
    assert '24/48; always "0" P-Value' in text.replace('"1"', '"0"')


def test_the_methods_say_that_records_were_combined_and_name_no_column():
    table = simulated(60).assign(block=np.arange(60), patient=np.arange(60))
    text = words_of(methods_text(analysed(table.loc[table.index.repeat(2)], unit="block")))
    assert "Record-level probabilities were averaged for each case." in text and "block" not in text


def test_a_measure_that_some_runs_lack_is_marked():
    table = pd.DataFrame(
        {"truth": list("aabb") * 2, "predicted": list("aaaaaabb"), "run": np.repeat([1, 2], 4)}
    )
    results = analysed(table.assign(case=list(range(4)) * 2), case="case", run="run")
    table = tables_in(results, "calls")["Sensitivity, specificity and predictive values"]
    cell = by_name(table)["b"]["PPV Estimate"]
    assert cell.startswith("1.00") and f"{cell[-1]} Defined in only 1 of 2 runs" in table.footnote


@pytest.mark.parametrize(("lifts", "cautioned"), [((0.2, 1.5, 4), True), ((1.9, 2, 2.1), False)])
def test_a_clear_difference_within_the_spread_of_the_runs_gets_a_caution(lifts, cautioned):
    cases = simulated(500, signal=1.3)
    better = [with_runs(cases, 1, seed, 0.2, lift).assign(run=seed) for seed, lift in enumerate(lifts)]
    table = pd.concat(
        [pd.concat(better).assign(model="new"), with_runs(cases, 3, 9, 0.2).assign(model="old")]
    )
    result = clineval.evaluate(table, rater="model", replicates=200, **NAMED)
    (told,) = (
        each for each in result.findings() if "Balanced accuracy was higher for new than for old" in each
    )
    assert bool(re.search(r"within the range between runs \([\d.]+; runs of new,", told)) == cautioned
    assert ("Retraining could therefore change the ranking." in told) == cautioned


def test_the_table_of_folds_says_when_a_fold_lacks_a_class():
    table = FOLDS[(FOLDS["truth"] != "kidney") | (FOLDS["fold"] != 0)]
    printed = tables_in(analysed(table, **IN_FOLDS), "runs")["Results of each fold"]
    rows, values = by_name(printed), of_runs(table, accuracy, "fold")
    expected = [*values, values.mean(), values.std(ddof=1), values.min(), accuracy(table)]
    assert [each["Accuracy Estimate"][:5] for each in rows.values()] == [f"{each:.3f}" for each in expected]
    assert (rows["Fold 0"]["Classes"], rows["Pooled"]["Classes"]) == ("4", "5")
    assert "Macro averages cover the classes among the row's cases." in printed.footnote


def test_diff_sees_a_change_in_the_spread_alone(tmp_path):
    def folder(name, calls):
        table = pd.DataFrame(
            {"truth": list("aabb") * 2, "predicted": list(calls), "run": np.repeat([1, 2], 4)}
        )
        options = {"case": "case", "run": "run", "metrics": "accuracy", "formats": "text", "replicates": 20}
        return clineval.evaluate(table.assign(case=list(range(4)) * 2), **options).report(tmp_path / name)

    old, new = folder("old", "aabbabab"), folder("new", "aabbabab")
    written = pd.read_csv(new / "results.csv", dtype=str)
    written.assign(run_sd=written["run_sd"].where(written["run_sd"].isna(), "0.1")).to_csv(
        new / "results.csv", index=False
    )
    assert "SD of runs" in to_text(compare_folders(old, new), 200)


def test_a_report_on_scores_says_so_and_has_no_calibration():
    document = build_document(analysed(RATINGS, scale="score", template="tripod-full"))
    anchors = {getattr(block, "anchor", None) for block in document.blocks}
    assert {"roc", "precision-recall", "confusion"} < anchors
    assert not {"calibration", "top-call", "decision", "workload", "class-calibration"} & anchors
    assert table_of(document, "overall-probabilities").title == "Overall discrimination"
    assert "gave scores and not probabilities, so there is no calibration" in words_of(document.blocks)
    assert "Calibration was assessed" not in words_of(document.blocks)


@pytest.mark.parametrize("readers", [[], ["first", "second"]])
def test_one_score_leads_with_its_auroc(readers):
    table = MARKER.assign(
        **{name: MARKER["truth"].shift(by, fill_value="ill") for by, name in enumerate(readers)}
    )
    results = analysed(table, readers=readers, **ONE_SCORE)
    document, area = build_document(results), metrics.roc_auc_score(table["truth"] == "ill", table["marker"])
    assert by_name(table_of(document, "headline"))["Model"]["Macro AUROC"].startswith(f"{area:.3f}")
    assert f"Macro AUROC was {area:.3f} (" in abstract_sentence(results)
    assert "confusion" not in {getattr(block, "anchor", None) for block in document.blocks}
    console = flat(str(clineval.evaluate(table, readers=readers, replicates=20, **ONE_SCORE)))
    assert f"Macro AUROC : {area:.3f}" in console
    assert not any(words in console for words in ("Confusion Matrix", "Abstention", "made no call on"))


def test_a_confidence_has_its_figures():
    results = analysed(SURE, confidence="sure")
    assert list(figures_in(results, "probabilities")) == [
        "Calibration of the top prediction",
        "Confidence of correct and incorrect predictions",
    ]
    (curve,) = drawn.curves(figures_in(results, "abstention")["Accuracy against the share answered"].axes[0])
    right, is_sure = SURE["predicted"] == SURE["truth"], SURE["sure"] >= 0.9
    assert np.isclose(curve, [is_sure.mean(), right[is_sure].mean()]).all(axis=1).any()


def _with_readers(model):
    names = ["dr0", "dr1", "dr2"]
    read = with_readers(CASES, [0.6, 0.7, 0.8]).assign(case=np.arange(len(CASES))).iloc[:200]
    readers = [
        read[["case", "patient", "truth", "sex"]].assign(model=name, predicted=read[name]) for name in names
    ]
    return pd.concat([model.assign(model="m", predicted=most_probable(model)), *readers]), {
        "rater": "model",
        "readers": names,
    }


def _studies():
    """Simulated studies that cross the kinds of model with the other analyses."""
    blanked = RUNS.assign(truth=RUNS["truth"].mask(RUNS["case"] % 17 == 3), site=RUNS["patient"] % 3 // 2)
    table, readers = _with_readers(RUNS)
    yield "every view", blanked, NAMED | EVERY_VIEW | {"recalibrate": True}
    yield (
        "readers",
        table,
        NAMED | readers | {"margin": 0.1, "min_confidence": 0.6, "template": "reader-study"},
    )
    yield "no reference", table.drop(columns="truth"), NAMED | readers
    yield "overlapping", overlapping(), IN_FOLDS | EVERY_VIEW | {"interval": "percentile"}
    yield "seeds and folds", blanked.assign(fold=RUNS["case"] % 3), NAMED | {"fold": "fold", "cohort": "site"}
    yield "narrowed", RUNS, NAMED | {"metrics": "sensitivity", "template": "internal-review"}
    yield (
        "scores",
        blanked,
        NAMED | EVERY_VIEW | {"scale": "score", "training_mix": None, "min_confidence": None},
    )
    sure = blanked.drop(columns=COLUMNS).assign(predicted=most_probable(RUNS), sure=RUNS[COLUMNS].max(axis=1))
    yield "confidence", sure, NAMED | EVERY_VIEW | {"confidence": "sure", "training_mix": None}
    one = blanked.assign(truth=blanked["truth"].map(dict.fromkeys(CLASSES, "well") | {"lung": "ill"}))
    one = one.rename(columns={"p_lung": "marker"}).drop(columns=COLUMNS, errors="ignore")
    mix = {"target_mix": {"ill": 0.1, "well": 0.9}, "by": "sex", "cohort": "site"}
    yield "one score", one, NAMED | ONE_SCORE | mix
    yield "one score in review", one, NAMED | ONE_SCORE | {"template": "internal-review"}
    first = (
        one[one["run"] == 1]
        .drop(columns="run")
        .assign(call="well", dr=lambda table: table["truth"].fillna("ill"))
    )
    models = {"calls": {"predicted": "call"}, "score": {"probabilities": {"ill": "marker"}}}
    yield (
        "one score second",
        first,
        {"models": models, "scale": "score", "readers": "dr", "patient": "patient"},
    )


@pytest.mark.parametrize(("table", "options"), [pytest.param(*each, id=name) for name, *each in _studies()])
def test_the_console_and_the_report_can_be_made(table, options, tmp_path):
    result = clineval.evaluate(table, replicates=20, **options)
    assert " nan" not in str(result)
    assert (result.report(tmp_path / "out", formats=["text", "xlsx"]) / "tables.xlsx").exists()
    assert (
        not result.tidy()
        .duplicated(["group", "view", "rater", "versus", "metric", "label", "threshold"])
        .any()
    )
