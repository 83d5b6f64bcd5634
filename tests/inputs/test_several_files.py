"""Folders, globs and paths with fields; folds, seeds and the ensemble."""

import numpy as np
import pandas as pd
import pytest

from clineval.inputs.loading import load
from tests.helpers import published_account
from tests.inputs.samples import (
    CLAM,
    NAMES,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    count_right,
    load_and_count,
    make_frame,
    name_scores,
    simulate_scores,
    to_names,
)

SEEDS = [simulate_scores(seed, TRUTH)[1] for seed in (1, 2, 3)]
HITS = [int((values.argmax(axis=1) == TRUTH).sum()) for values in SEEDS]
ENSEMBLE = int((np.mean(SEEDS, axis=0).argmax(axis=1) == TRUTH).sum())


def make_run(values, **columns):
    """Return the table of one run with these probabilities."""
    return make_frame({"slide_id": SLIDES, "truth": to_names(TRUTH)}, name_scores(values=values), **columns)


def count_right_by_run(model, truth):
    """Return the number of correct calls in each of a model's runs."""
    return {f"{run.run.column}={run.run.value}": int((run.calls == truth).sum()) for run in model.runs}


@pytest.mark.parametrize("way", ["eval", "eval/fold_*.csv", "eval/fold_{fold}.csv", "list", "frames"])
def test_disjoint_folds_are_pooled(way, save, write, tmp_path):
    parts = [CLAM[fold::3] for fold in range(3)]
    paths = [save(part, f"eval/fold_{fold}.csv") for fold, part in enumerate(parts)]
    write(",folds,test_auc\n0,0,0.9\n", "eval/summary.csv")
    frames = [part.assign(fold=fold) for fold, part in enumerate(parts)]
    study, _ = load({"list": paths, "frames": frames}.get(way) or tmp_path / way)
    model = study.cases.raters[0]
    assert count_right(study) == {"model": (RIGHT, SIZE)} and not model.runs
    assert (model.folds.levels, np.bincount(model.folds.codes).tolist()) == (("0", "1", "2"), [20] * 3)
    assert len({source.sha256 for source in study.sources}) == 1


@pytest.mark.parametrize("way", ["runs", "runs/*/*.csv", "runs/{model}/seed{run}.csv"])
def test_models_by_seeds(way, save, tmp_path):
    for seed, values in enumerate(SEEDS, 1):
        save(make_run(values).sample(frac=1, random_state=seed), f"runs/large/seed{seed}.csv")
        save(make_run(SCORES), f"runs/small/seed{seed}.csv")
    study, _ = load(tmp_path / way)
    large = study.cases.raters[0]
    assert count_right(study) == {"large": (ENSEMBLE, SIZE), "small": (RIGHT, SIZE)}
    assert count_right_by_run(large, study.cases.truth) == dict(
        zip(["run=1", "run=2", "run=3"], HITS, strict=True)
    )


def test_fold_models_on_one_external_set_are_runs_beside_a_pooled_cross_validation():
    internal = make_run(SCORES, fold=np.arange(SIZE) % 3, cohort="internal")
    external = [
        make_run(values, fold=fold, cohort="external").assign(slide_id=[f"X{name}" for name in SLIDES])
        for fold, values in enumerate(SEEDS)
    ]
    cases = load([internal, *external], cohort="cohort")[0].cases
    inside, outside = (cases.take(cases.factors["cohort"].codes == code) for code in (0, 1))
    assert not inside.raters[0].runs and np.bincount(inside.raters[0].folds.codes).tolist() == [20] * 3
    assert (inside.raters[0].calls == inside.truth).sum() == RIGHT
    assert count_right_by_run(outside.raters[0], outside.truth) == dict(
        zip(["fold=0", "fold=1", "fold=2"], HITS, strict=True)
    )


def test_each_seed_has_its_own_folds():
    table = pd.concat(
        make_run(values, seed=seed, fold=(np.arange(SIZE) // (seed + 1)) % 2)
        for seed, values in enumerate(SEEDS)
    )
    model = load(table)[0].cases.raters[0]
    assert [run.folds.codes[:4].tolist() for run in model.runs] == [[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]]


def test_caret():
    def part(values, mtry, repeat):
        folds = [f"Fold{1 + (row + repeat) % 3}.Rep{repeat}" for row in range(SIZE)]
        return make_frame(
            {"pred": to_names(values.argmax(axis=1)), "obs": to_names(TRUTH)},
            name_scores("{}", values=values),
            rowIndex=range(SIZE),
            mtry=mtry,
            splitrule="gini",
            Resample=folds,
        )

    cases = load(
        pd.concat([part(SEEDS[0], 2, 1), part(SEEDS[1], 2, 2), part(SEEDS[2], 10, 1), part(SCORES, 10, 2)])
    )[0].cases
    assert {model.name: count_right_by_run(model, cases.truth) for model in cases.raters} == {
        "mtry 2": {"run=Rep1": HITS[0], "run=Rep2": HITS[1]},
        "mtry 10": {"run=Rep1": HITS[2], "run=Rep2": RIGHT},
    }


def test_tidymodels_repeats():
    parts = (
        make_frame(
            {".pred_class": to_names(values.argmax(axis=1))},
            name_scores(".pred_{}", values=values),
            {
                "id": f"Repeat{number}",
                "id2": ["Fold1", "Fold2"] * 30,
                "origin": to_names(TRUTH),
                ".row": range(SIZE),
                ".config": "a",
            },
        )
        for number, values in enumerate(SEEDS, 1)
    )
    cases = load(pd.concat(parts))[0].cases
    assert list(count_right_by_run(cases.raters[0], cases.truth).values()) == HITS
    assert cases.raters[0].runs[0].folds.levels == ("Fold1", "Fold2")


def test_runs_without_identifiers_are_matched_by_order_only_if_the_diagnoses_bear_it_out(tmp_path, refusal):
    for seed, values in enumerate(SEEDS):
        np.savez(tmp_path / f"seed_{seed}.npz", y_true=TRUTH, probs=values)
    cases = load(tmp_path)[0].cases
    assert list(count_right_by_run(cases.raters[0], cases.truth).values()) == HITS
    np.savez(tmp_path / "seed_2.npz", y_true=TRUTH[::-1], probs=SEEDS[2][::-1])
    assert "with the case option" in refusal(tmp_path)


def test_row_numbers_that_start_again_in_each_fold_are_no_cases():
    table = pd.concat(make_run(SCORES)[fold::2].assign(slide_id=range(30), fold=fold) for fold in (0, 1))
    study, _ = load(table.rename(columns={"slide_id": "id"}))
    assert count_right(study) == {"model": (RIGHT, SIZE)}


def test_the_ensemble_of_calls_is_the_commonest_and_a_tie_is_no_call():
    table = make_frame(
        case=[1, 2, 3] * 3, run=np.repeat([1, 2, 3], 3), truth=list("abc") * 3, pred=list("abaabbcbc")
    )
    assert load(table)[0].cases.raters[0].calls.tolist() == [0, 1, -1]


def test_files_of_unknown_kind_are_a_question(save, refusal, tmp_path):
    paths = [
        save(make_run(values), f"{name}.csv") for name, values in zip(["vit", "resnet"], SEEDS, strict=False)
    ]
    assert "--rater source_file" in refusal(paths) and "--run source_file" in refusal(paths)
    assert load_and_count(paths, rater="source_file") == {"resnet": (HITS[1], SIZE), "vit": (HITS[0], SIZE)}
    sides = [
        save(make_run(SCORES)[start::2], f"sides/{name}.csv") for start, name in enumerate(["train", "test"])
    ]
    assert "--cohort source_file" in refusal(sides)


def test_what_cannot_be_stacked(save, refusal, tmp_path):
    first = save(make_run(SCORES)[:30], "in/a.csv")
    assert "names a file twice" in refusal([first, first])
    second = save(make_run(SCORES)[30:].rename(columns={"truth": "dx"}), "in/b.csv")
    assert 'a.csv has "truth", and b.csv has not' in refusal(tmp_path / "in")
    save(make_run(SCORES)[30:].assign(p_Lung=["high", *SCORES[31:, 0]]), "in/b.csv")
    assert '"p_Lung" of b.csv (row 2)' in refusal([first, second])
    assert "has 0" in refusal(tmp_path / "in" / "fold_{fold}.csv")


def test_a_folder_passes_over_joined_files_and_earlier_reports(save, write, tmp_path):
    for part in (0, 1):
        save(make_run(SCORES)[part::2].drop(columns="truth"), f"SECRET{part}.csv")
    truths = save(make_frame(slide_id=SLIDES, truth=to_names(TRUTH)), "SECRET diagnoses.csv")
    write("{}", "appendix/record.json")
    write("metric,estimate\naccuracy,1\n", "appendix/results.csv")
    given = {"join": truths, "encoding": {"SECRET0.csv": "utf-8"}}
    study, _ = load(tmp_path, **given)
    assert count_right(study) == {"model": (RIGHT, SIZE)} and set(study.cases.classes) == set(NAMES)
    assert "SECRET" not in published_account(tmp_path, **given)
