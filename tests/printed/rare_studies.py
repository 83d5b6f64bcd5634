"""Small studies that reach the sentences and the decisions that those of `small_studies.py` do not."""

import shutil

import numpy as np
import pandas as pd

from tests.printed.simulation import Cohort, draw_normal, predict, stack
from tests.printed.small_studies import (
    CALLS,
    FOUR,
    READERS,
    REVIEW,
    THREE,
    TWO,
    evaluate,
    name_models,
    scale,
)

PROBABILITIES = [f"p_{label}" for label in THREE]
FAMILIES = {"gut": ["colon", "stomach"], "female": ["breast", "ovary"]}

# Readers


def read_in_part(folder):
    """The readers read only some cases, and the model's locked cut-off hands cases over to them."""
    tuning = Cohort(scale(THREE, 2), 51, "tuning").add_model(signal=2.6)
    test = Cohort(scale(THREE, 1.5), 52, "test").add_model(signal=2.4).add_calls(ash=1, birch=1.4)
    test.blank(READERS[:2], 0.2).table.loc[test.truth == 2, READERS[:2]] = np.nan
    marks = {"accuracy vs readers": -0.05, "main/accuracy": 0.7, "balanced_accuracy vs readers": 0}
    choices = {"tune_on": "tuning", "aim": {"accuracy": 0.88}, "training_mix": "balanced"}
    return evaluate(stack(tuning, test), readers=READERS[:2], pass_marks=marks, margin=0.05, **choices)


def many_readers(folder):
    """Twelve readers and no model. The reference is one reader's calls, and a class is never used."""
    names = [f"dr{letter}" for letter in "abcdefghijkl"]
    cohort = Cohort(THREE, 53).add_calls(**{name: 1 + 0.1 * index for index, name in enumerate(names)})
    options = {"classes": [*THREE, "skin"], "pass_marks": {"readers/accuracy": 0.5}}
    table = cohort.table.assign(drc=cohort.table["truth"])
    return evaluate(table, readers=names, template="reader-study", **options)


def misled_readers(folder):
    """Three groups of readers follow one of two models, also where it is wrong."""
    cohort = Cohort(scale(THREE, 1.5), 92).add_model("shown", 1.2).add_model("hidden")
    names, advice = [f"dr{letter}" for letter in "abcdef"], predict(cohort.table, "shown")
    table = cohort.add_calls(**{name: 1.6 + 0.3 * index for index, name in enumerate(names)}).table
    for name in names:
        table[f"{name}_ai"] = advice.where(cohort.rng.random(len(table)) < 0.6, table[name])
    return evaluate(
        table,
        models=name_models("hidden", "shown"),
        readers=names,
        aided={name: f"{name}_ai" for name in names},
        aided_by="shown",
        reader_groups={"student": names[:2], "junior": names[2:4], "senior": names[4:]},
        pass_marks={"readers/accuracy@reader_groups=senior": 0.7},
        nouns={"case": "biopsy", "reader": "expert"},
        metrics=[*CALLS, "macro_auroc"],
    )


def agreement_by_site(folder):
    """No reference standard, in subgroups."""
    cohort = Cohort(THREE, 54).add_calls(ash=2, birch=2.5).add_factor("site", Ankara=0.6, Izmir=0.4)
    return evaluate(cohort.table.drop(columns="truth"), readers=READERS[:2], by=["site"], style="ama")


def graded_families(folder):
    """Ordered classes in families, with ranked reads, logits, and a margin that cannot be judged."""
    cohort = Cohort(FOUR, 55).add_model().add_calls(ash=2, birch=1.5, cedar=1.2, second=1)
    table = cohort.table.assign(**np.log(cohort.table.filter(regex="^p_")).round(2))
    for name in READERS[:3]:
        table[name] = [
            ";".join(dict.fromkeys([*calls, "lung"]))
            for calls in zip(table[name], table["second"], strict=True)
        ]
    table = table.drop(columns="second")
    options = {"classes": list(FOUR), "ordered": True, "families": {"female": ["breast", "ovary"]}}
    margin = {
        "margin": 0.1,
        "primary_metric": "macro_auroc",
        "metrics": [*CALLS, "macro_auroc", "top2_accuracy"],
    }
    return evaluate(
        table, readers=READERS[:3], ranked=";", scale="logit", training_mix="balanced", **options, **margin
    )


# Choices and the verdict


def answers_with_a_family(folder):
    """Two models that confuse the members of a family, under a target mix and in subgroups."""
    sizes = {"colon": 110, "stomach": 70, "breast": 90, "ovary": 50}
    parts = [Cohort(sizes, 56, "tuning"), Cohort(scale(sizes, 0.4), 57, "test")]
    for cohort in parts:
        in_family = np.arange(4) // 2 == cohort.truth[:, None] // 2
        for name, signal in [("new", 1.7), ("old", 1.5)]:
            odds = np.exp(1.7 * cohort.draw_evidence(signal) + 3.5 * in_family)
            cohort.table[[f"{name}_{label}" for label in sizes]] = (odds / odds.sum(axis=1)[:, None]).round(3)
        cohort.add_factor("sex", F=0.6, M=0.4)
    return evaluate(
        stack(*parts),
        models=name_models("new", "old"),
        tune_on="tuning",
        families=FAMILIES,
        aim={"accuracy": 0.88, "new/specificity:ovary": 0.99, "new/ppv:stomach": 0.99},
        target_mix={"colon": 0.4, "stomach": 0.1, "breast": 0.3, "ovary": 0.2},
        by=["sex"],
        pass_marks={"families/accuracy": 0.9, "locked_families/accuracy": 0.7, "accuracy@sex=F": 0.7},
        metrics=CALLS,
    )


def another_model_later(folder):
    """Since the earlier review, whose private folder is lost, the model, its runs and the choices changed."""
    options = {"tune_on": "tuning", "pass_marks": {"accuracy": 0.6}, "metrics": CALLS, **REVIEW}
    parts = [Cohort(scale(THREE, 2), 58, "tuning"), Cohort(THREE, 59, "test")]
    first = stack(*(cohort.add_model("old") for cohort in parts))
    earlier = evaluate(
        first, models=name_models("old"), recalibrate=True, rename={"lung": "chest"}, **options
    )
    shutil.rmtree(earlier.report(folder / "earlier", formats=[]) / "private")
    runs = stack(*(cohort.with_runs([3, 2.8], prefix="new") for cohort in parts)).filter(regex="^(?!old_)")
    return evaluate(
        runs, models=name_models("new"), aim={"accuracy": 0.85}, earlier=folder / "earlier", **options
    )


def same_cases_later(folder):
    """The same table under other options, with no pass marks."""
    table = Cohort(THREE, 60).add_model().table
    options = {"metrics": CALLS, **REVIEW}
    evaluate(table, excluded={"blurred": 2}, **options).report(folder / "earlier", formats=[])
    return evaluate(table, excluded={"blurred": 5}, min_confidence=0.6, earlier=folder / "earlier", **options)


def lock_without_marks(folder):
    """A lock that only recalibrates, applied with no verdict."""
    tuning = Cohort(scale(THREE, 2), 61).add_model(sharpness=3.5).table
    evaluate(tuning, recalibrate=True, metrics=["accuracy"]).report(folder / "first", formats=[])
    later = Cohort(THREE, 62, "later").add_model(sharpness=3.5).table.drop(columns="cohort")
    return evaluate(later, locked=folder / "first" / "locked.toml", metrics=["accuracy", "brier", "oe_ratio"])


def worst_case(folder):
    """Marks of every kind, each met until the missing diagnoses and predictions go against the model."""
    cohort = Cohort(scale(THREE, 2), 63).add_model("new", 3.2).add_model("old", 1.2)
    cohort.blank("truth", 0.1).blank([f"new_{label}" for label in THREE], 0.04)
    cohort.blank([f"old_{label}" for label in THREE], 0.05)
    marks = {
        "auroc:lung": 0.85,
        "balanced_accuracy": 0.7,
        "accuracy vs old": 0.05,
        "ppv:breast": 0.55,
        "brier": 0.25,
        "net_benefit:colon at 0.2": 0.3,
    }
    metrics = [*CALLS, "auroc", "ppv", "brier", "net_benefit"]
    return evaluate(
        cohort.table, models=name_models("new", "old"), pass_marks=marks, metrics=metrics, **REVIEW
    )


def go_despite_gaps(folder):
    """The marks hold for each run, and with the blanks counted as errors."""
    cohort = Cohort(scale(THREE, 2), 64).blank("truth", 0.02)
    table = cohort.with_runs([3.4, 3.1])
    table.loc[table["case"] < "S0003", PROBABILITIES] = np.nan
    return evaluate(table, pass_marks={"accuracy": 0.7, "specificity:lung": 0.7}, metrics=CALLS, **REVIEW)


def unclear_labels(folder):
    """Labels that may be no classes, rows left out where the model does worse, and a lenient interval."""
    cohort = Cohort(scale(THREE, 2), 65).add_factor("quality", good=0.8, poor=0.2)
    cohort.add_calls(call=np.where(cohort.table["quality"] == "good", 3, 0))
    cohort.blank("call", 0.08, "melanoma").blank("truth", 0.06, "thymus")
    options = {"where": ["quality=good"], "interval": "percentile", "metrics": [*CALLS, "specificity", "ppv"]}
    options["rename"] = {"melanoma": "melanoma", "thymus": "thymus"}
    marks = {"specificity:lung": 0.88, "ppv:colon": 0.7}
    return evaluate(cohort.table, predicted="call", pass_marks=marks, **options, **REVIEW)


def gaps_under_a_threshold(folder):
    """Missing diagnoses go against a class's locked threshold, and a cohort with no mark does far worse."""
    tuning = Cohort(scale(THREE, 3), 85, "tuning").add_model(signal=3)
    test = Cohort(scale(THREE, 3), 86, "test").add_model(signal=3).blank("truth", 0.12)
    table = stack(tuning, test, Cohort(THREE, 87, "hard").add_model(signal=-0.5))
    marks = {"sensitivity:lung@test": 0.7, "ppv:lung@test": 0.8, "accuracy@test - tuning": -0.1}
    choices = {"tune_on": "tuning", "aim": {"sensitivity:lung": 0.8}}
    return evaluate(table, pass_marks=marks, metrics=CALLS, **choices, **REVIEW)


def cut_off_on_confidence(folder):
    """A cut-off for a model that gives a call and a confidence, and sometimes neither."""
    parts = [Cohort(scale(THREE, 3), 88, "tuning", 2), Cohort(scale(THREE, 2), 89, "test", 2)]
    table = stack(*(cohort.add_model(signal=2.5) for cohort in parts))
    table = table.assign(call=predict(table), sure=table[PROBABILITIES].max(axis=1)).drop(
        columns=PROBABILITIES
    )
    table.loc[table.index % 15 == 0, ["call", "sure"]] = np.nan
    choices = {
        "tune_on": "tuning",
        "aim": {"accuracy": 0.9},
        "pass_marks": {"accuracy": 0.86, "main/accuracy": 0.7},
    }
    return evaluate(table, predicted="call", confidence="sure", metrics=CALLS, **choices, **REVIEW)


def seeds_as_models(folder):
    """Many marks, on models that differ only in their seed, in two levels of families."""
    sizes = {f"type {number}": 4 + 60 // number for number in range(1, 19)}
    parts = [Cohort(scale(sizes, 0.2), 93, "training"), Cohort(sizes, 94, "test")]
    table = stack(*(cohort.add_calls(vit_seed0=4.5, vit_seed1=2.5) for cohort in parts)).drop(
        columns="patient"
    )
    return evaluate(
        table,
        models={name: {"predicted": name} for name in ("vit_seed0", "vit_seed1")},
        families={"first": ["type 1", "type 2"], "wider": ["first", "type 3"]},
        pass_marks={"accuracy": 0.85, "sensitivity:*": 0.5, "families_2/accuracy": 0.8},
        metrics=CALLS,
        **REVIEW,
    )


def few_patients_of_a_rater(folder):
    """Slides of few patients in a cohort, in a run, and among one reader's cases of a subgroup."""
    main = Cohort(THREE, 95, "main", 3).add_factor("site", Ankara=0.45, Izmir=0.3, Van=0.25).add_calls(ash=2)
    in_van = main.table["site"] == "Van"
    main.table.loc[in_van & (in_van.cumsum() > 3), "ash"] = np.nan
    pilot = Cohort({"colon": 2, "lung": 1, "breast": 1}, 96, "pilot", 4).add_factor("site", Ankara=1)
    table = stack(main.with_runs([2, 2.5, 3]), pilot.with_runs([2, 2]))
    table = table[(table["run"] < 3) | (table["patient"] < "mainP0003")]
    return evaluate(table, readers=["ash"], by=["site"], metrics=CALLS)


def seeds_and_folds(folder):
    """Runs of a cross-validation, with costs that do not price an abstention, and claims that hold."""
    table = Cohort(THREE, 97).with_runs([2, 2.4], sharpness=4)
    table["fold"] = (table.index + table["run"]) % 67 % 3
    costs = pd.DataFrame([[0, 1, 2], [5, 0, 3], [8, 4, 0]], list(THREE), list(THREE))
    costs.to_csv(folder / "costs.csv")
    options = {"costs": folder / "costs.csv", "min_confidence": 0.7, "design": "fixed"}
    metrics = [*CALLS, "expected_cost", "prevalence"]
    return evaluate(table, claims={"prevalence:colon": "0.51"}, metrics=metrics, **options)


def small_practice(folder):
    """Referrals in a cohort, where one doctor has just enough patients to be compared and one too few."""
    cohort = Cohort({"benign": 45, "cancer": 30}, 98, "clinic").add_model()
    doctors = {"Okafor": (36, 0.85), "Moreau": (20, 0.4), "Tanabe": (15, 0.5), "Varga": (4, 0.5)}
    sizes, shares = zip(*doctors.values(), strict=True)
    table = cohort.table.assign(doctor=np.repeat(list(doctors), sizes))
    table["truth"] = table["truth"].where(cohort.rng.random(75) < np.repeat(shares, sizes))
    marks = {"cases_found:cancer vs doctors": 0}
    return evaluate(table, referred_by="doctor", pass_marks=marks, metrics=["accuracy"])


def referred_for_five_classes(folder):
    """Referrals for five classes, among doctors who see unlike patients."""
    sizes = {"benign": 60, "colon": 40, "lung": 30, "breast": 25, "ovary": 20, "skin": 15}
    cohort = Cohort(sizes, 66).add_model()
    is_lenient = cohort.rng.random(190) < np.where(cohort.truth == 0, 0.15, 0.65)
    is_referred = cohort.rng.random(190) < np.where(is_lenient, 0.85, 0.4)
    table = cohort.table.assign(doctor=np.where(is_lenient, "Okafor", "Moreau"))
    table["truth"] = table["truth"].where(is_referred)
    return evaluate(table, referred_by="doctor", metrics=["accuracy"])


def referred_for_any(folder):
    """Referrals for several classes taken as one, by a model that gives only calls, with a pass mark."""
    cohort = Cohort({"benign": 70, "colon": 40, "lung": 30}, 67).add_calls(call=2)
    table = cohort.add_factor("doctor", Okafor=0.55, Moreau=0.45).table
    is_referred = cohort.rng.random(140) < np.where(table["doctor"] == "Okafor", 0.8, 0.4)
    table["truth"] = table["truth"].where(is_referred)
    return evaluate(
        table, predicted="call", referred_by="doctor", referred_for=["colon", "lung"], metrics=CALLS
    )


# Models, cohorts and classes


def many_models(folder):
    """Twelve models, of which all but one are only ranked."""
    signals = {f"net{letter}": 0.4 + 0.7 * index % 2.3 for index, letter in enumerate("ABCDEFGHIJKL")}
    table = Cohort(FOUR, 68).add_calls(**signals).table
    models = {name: {"predicted": name} for name in signals}
    return evaluate(table, models=models, pass_marks={"accuracy vs netC": -0.1}, metrics=CALLS)


def unequal_models(folder):
    """Models that had different cases, miss whole classes, or have no output for one."""
    cohort = Cohort(FOUR, 69).add_model("wide").add_model("narrow").add_calls(a=1, b=1.2, c=1.4, d=0.8)
    cohort.blank([f"wide_{label}" for label in FOUR], 0.15)
    table = cohort.table.assign(narrow_colon=cohort.table["narrow_colon"] + cohort.table["narrow_ovary"])
    table[list("abcd")] = table[list("abcd")].replace("ovary", "lung")
    models = name_models("wide", "narrow") | {name: {"predicted": name} for name in "abcd"}
    return evaluate(
        table.drop(columns="narrow_ovary"), models=models, metrics=[*CALLS, "macro_auroc", "brier"]
    )


def many_cohorts(folder):
    """Fourteen cohorts, reweighted to the class mix of the first. Some lack a class."""
    parts = [
        Cohort(
            {"colon": 24 - index, "lung": 8 + 2 * index, "breast": 7 - index % 8},
            70 + index,
            f"site {11 + index}",
        )
        for index in range(14)
    ]
    table = stack(*(cohort.add_calls(call=3 - 0.2 * index) for index, cohort in enumerate(parts)))
    marks = {"sensitivity:*": 0.4, "specificity:*": 0.5}
    return evaluate(
        table, predicted="call", target_mix="site 11", pass_marks=marks, metrics=[*CALLS, "mix_effect"]
    )


def many_subgroups(folder):
    """Gaps by four columns, and folds of which one is too small to publish."""
    cohort = Cohort(scale(THREE, 5), 80)
    columns = ["scanner", "stain", "ward", "sex"]
    for column in columns:
        cohort.add_factor(column, first=0.6, second=0.4)
    cohort.add_calls(call=4 - 1.3 * (cohort.table[columns] == "second").sum(axis=1).to_numpy())
    table = cohort.table.assign(fold=np.digitize(np.arange(335), [3, 100, 220]))
    claims = {"macro_f1": "0.5", "accuracy": "0.71"}
    return evaluate(table, predicted="call", by=columns, claims=claims, metrics=[*CALLS, "macro_f1"])


def claims_by_other_definitions(folder):
    """Two classes with DeLong's limits, and claims that hold only for the other class or the best run."""
    table = Cohort(TWO, 81, slides=2).with_runs([1.2, 2.2])
    is_right = predict(table) == table["truth"]
    claims = {
        "accuracy": f"{is_right.groupby(table['run']).mean().max():.3f}",
        "sensitivity:cancer": f"{is_right[table['truth'] == 'benign'].mean():.3f}",
        "macro_auroc": "0.5",
    }
    return evaluate(table, claims=claims, interval="delong", metrics=[*CALLS, "auroc", "macro_auroc"])


def one_against_the_rest(folder):
    """Scores that do not sum to 1, for each accession, with the authors' answers to the checklist."""
    cohort = Cohort(THREE, 82, slides=3)
    table = cohort.table.assign(accession=cohort.table["patient"] + np.resize(list("aab"), len(cohort.table)))
    table[PROBABILITIES] = (1 / (1 + np.exp(2 - 2 * cohort.draw_evidence(2)))).round(3)
    options = {"unit": "accession", "training_mix": "balanced", "checklist": {"1": "See the title page."}}
    return evaluate(table, interval="delong", metrics=[*CALLS, "auroc", "oe_ratio", "kappa"], **options)


def wide_matrix(folder):
    """So many classes, with such long names, that the matrix is numbered and its counts go into a table."""
    sizes = {f"carcinoma of the long-named site {number}": 2 + 40 // number for number in range(1, 61)}
    cohort = Cohort(sizes, 83).add_calls(call=3.5).blank("call", 0.02, "sarcoma")
    return evaluate(cohort.table, predicted="call", classes=[*sizes, "sarcoma"], metrics=[*CALLS, "kappa"])


def percentile_limits(folder):
    """The textbook bootstrap for two models on patients who are scored once, after some are left out."""
    cohort = Cohort(THREE, 90, slides=3).add_model("new").add_model("old", 1.4)
    table = cohort.add_factor("scanner", Leica=0.85, Aperio=0.15).table
    options = {"interval": "percentile", "unit": "patient", "where": ["scanner=Leica"], "style": "ama"}
    return evaluate(table, models=name_models("new", "old"), metrics=[*CALLS, "prevalence"], **options)


def scores_alone(folder):
    """Nobody makes a call, and two runs are the same."""
    cohort = Cohort(TWO, 91)
    table = cohort.table.assign(risk=np.round(1.5 * cohort.truth + draw_normal(cohort.rng, 100), 2))
    return evaluate(
        stack(table.assign(run=1), table.assign(run=2)), probabilities={"cancer": "risk"}, scale="score"
    )


def large_study(folder):
    """Counts in the thousands, large-sample limits for kappa, and an estimate that is all but on its mark."""
    counts = {
        ("benign", "benign"): 10710,
        ("benign", "cancer"): 1840,
        ("cancer", "benign"): 260,
        ("cancer", "cancer"): 1191,
    }
    table = pd.DataFrame(
        [(*labels, count) for labels, count in counts.items()], columns=["truth", "call", "n"]
    )
    options = {"pass_marks": {"accuracy": 0.85}, "metrics": [*CALLS, "kappa"], "style": "lancet-percent"}
    return evaluate(table, predicted="call", count="n", **options)


def own_template(folder):
    """A template that picks and leaves out tables, and a study whose rows are left out by `where`."""
    template = folder / "template.toml"
    template.write_text(
        'format = 1\ntitle = "A short report"\nleave_out = ["confusions"]\n'
        'sections = ["verdict", "findings", "participants", "calls", "probabilities/roc", "runs/runs"]\n',
        "utf-8",
    )
    cohort = Cohort(scale(THREE, 2), 84).add_model().add_factor("scanner", Leica=0.7, Aperio=0.3)
    table = cohort.table.assign(age=np.round(60 + 12 * draw_normal(cohort.rng, 134)))
    table["scanned"] = 20240100 + np.arange(134) % 28
    return evaluate(
        table,
        template=template,
        where=["scanner=Leica", "age>=45"],
        characteristics=["age", "scanner", "scanned"],
        pass_marks={"accuracy": 0.8},
        metrics=[*CALLS, "auroc"],
    )


def tuned_with_gaps(folder):
    """Two tuned models, each of which lacks some cases, beside readers."""
    parts = [Cohort(scale(THREE, 2.5), 111, "tuning"), Cohort(THREE, 112, "test")]
    for cohort in parts:
        cohort.add_model("new", 2.8).add_model("old", 2.5).add_calls(ash=2, birch=1.5)
        cohort.blank([f"new_{label}" for label in THREE], 0.06).blank(
            [f"old_{label}" for label in THREE], 0.12
        )
    aims = {"accuracy": 0.85, "set_coverage": 0.9, "specificity:lung": 0.8}
    choices = {
        "tune_on": "tuning",
        "recalibrate": True,
        "aim": aims,
        "families": {"chest": ["lung", "breast"]},
    }
    return evaluate(
        stack(*parts), models=name_models("new", "old"), readers=READERS[:2], metrics=CALLS, **choices
    )


def a_score_beside_calls(folder):
    """One model only calls and one only scores. A subgroup has just enough patients to be published."""
    cohort = Cohort(TWO, 113).add_calls(call=1.8)
    table = cohort.table.assign(risk=np.round(1.5 * cohort.truth + draw_normal(cohort.rng, 100), 2))
    table["site"] = np.repeat(["Ankara", "Izmir", "Van"], [60, 35, 5])
    models = {"calls": {"predicted": "call"}, "score": {"probabilities": {"cancer": "risk"}}}
    return evaluate(table, models=models, scale="score", by=["site"])


RARE_STUDIES = [
    read_in_part,
    many_readers,
    misled_readers,
    agreement_by_site,
    graded_families,
    answers_with_a_family,
    another_model_later,
    same_cases_later,
    lock_without_marks,
    worst_case,
    go_despite_gaps,
    unclear_labels,
    gaps_under_a_threshold,
    cut_off_on_confidence,
    seeds_as_models,
    few_patients_of_a_rater,
    seeds_and_folds,
    small_practice,
    referred_for_five_classes,
    referred_for_any,
    many_models,
    unequal_models,
    many_cohorts,
    many_subgroups,
    claims_by_other_definitions,
    one_against_the_rest,
    wide_matrix,
    percentile_limits,
    scores_alone,
    large_study,
    own_template,
    tuned_with_gaps,
    a_score_beside_calls,
]
