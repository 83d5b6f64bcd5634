"""Small studies that between them print every section of a report.

A study is a function that is given a scratch folder, and returns what `clineval.evaluate` does.
"""

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

import clineval
from tests.printed.simulation import Cohort, draw_normal, predict, stack, to_thousandths

THREE = {"colon": 34, "lung": 21, "breast": 12}
FOUR = {"colon": 30, "lung": 19, "breast": 12, "ovary": 7}
TWO = {"benign": 62, "cancer": 38}
CALLS = ["accuracy", "balanced_accuracy", "sensitivity"]
REVIEW = {"template": "internal-review"}
EVERYTHING = {"template": "tripod-full"}
DEFAULT = {"template": "tripod"}


def evaluate(table, **options):
    """Evaluate with few replicates, every table and figure, and the roles of the usual columns stated."""
    roles = {name: name for name in ("truth", "case", "patient", "cohort", "run", "fold") if name in table}
    if any(name.startswith("p_") for name in table) and "models" not in options:
        roles["probabilities"] = "p_{}"
    return clineval.evaluate(table, **{"replicates": 40} | EVERYTHING | roles | options)


def name_models(*names):
    return {name: {"probabilities": name + "_{}"} for name in names}


def scale(sizes, factor):
    return {label: round(factor * size) for label, size in sizes.items()}


# Readers

GROUPS = {"senior": ["ash", "birch"], "junior": ["cedar", "elm", "fir"]}
READERS = [*GROUPS["senior"], *GROUPS["junior"]]
LEVELS = ["unsure", "fairly sure", "certain"]


def reader_table():
    """Five readers without and with aid. Juniors are slower and less often right, and gain more."""
    cohort = Cohort(FOUR, 11).add_model(signal=2.6)
    n_cases, columns = len(cohort.table), {}
    advice = np.log(cohort.table.filter(regex="^p_").to_numpy())
    misleading = draw_normal(cohort.rng, n_cases, 4)
    for index, reader in enumerate(READERS):
        is_senior, was_read = reader in GROUPS["senior"], cohort.rng.random(n_cases) < 0.9
        alone = 1.5 * (cohort.draw_evidence(1.4 + 1.2 * is_senior) + 0.6 * misleading)
        for name, evidence, pace in [(reader, alone, 0), (f"{reader}_ai", 0.7 * alone + 0.4 * advice, -0.25)]:
            belief = to_thousandths(evidence)
            ranks = np.argsort(-belief, axis=1, kind="stable")[:, :3]
            lists = [rank[row[rank] > 0.15] for rank, row in zip(ranks, belief, strict=True)]
            log_time = 4.2 - 0.6 * is_senior + 0.05 * index + pace + 0.4 * draw_normal(cohort.rng, n_cases)
            reads = {
                name: [";".join(cohort.to_labels(indices)) for indices in lists],
                f"{name}_confidence": np.array(LEVELS)[np.digitize(belief.max(axis=1), [0.6, 0.85])],
                f"{name}_seconds": np.ceil(np.exp(log_time)),
                **{f"{name}_s_{label}": belief[:, column] for column, label in enumerate(FOUR)},
            }
            columns |= {column: pd.Series(values).where(was_read) for column, values in reads.items()}
    return pd.concat([cohort.table, pd.DataFrame(columns)], axis=1)


def readers(folder):
    """Every question about readers, in the study's own nouns."""
    return evaluate(
        reader_table(),
        readers=READERS,
        aided={reader: f"{reader}_ai" for reader in READERS},
        reader_groups=GROUPS,
        ranked=";",
        reader_confidence="{reader}_confidence",
        confidence_levels=LEVELS,
        reading_time="{reader}_seconds",
        reader_scores="{reader}_s_{}",
        margin=0.1,
        primary_metric="accuracy",
        template="reader-study",
        nouns={"reader": "pathologist", "case": "slide"},
    )


def readers_alone(folder):
    """No model, so the margin is for the aided reads. One reader's group is withheld."""
    cohort = Cohort(TWO, 12).add_calls(ash=1.2, birch=1.6, cedar=2.4, ash_ai=2.6, birch_ai=2.4, cedar_ai=3)
    names = READERS[:3]
    for name in (*names, *(f"{name}_ai" for name in names)):
        cohort.table[f"{name}_confidence"] = np.round(100 * cohort.rng.random(100))
    return evaluate(
        cohort.blank("ash", 0.06, "unsure").table,
        readers=names,
        aided={reader: f"{reader}_ai" for reader in names},
        reader_groups={"junior": names[:2], "senior": names[2:]},
        reader_confidence="{reader}_confidence",
        abstain=["unsure"],
        margin=0.02,
        template="reader-study",
        style="lancet",
    )


def grades(folder):
    """Ordered classes whose reference is the readers' median, with percentages."""
    sizes = {"low": 33, "middle": 24, "high": 15, "highest": 8}
    cohort, names = Cohort(sizes, 13), READERS[:3]
    noisy = np.round(cohort.truth + [[0.2], [0], [-0.1], [0.3]] + 0.7 * draw_normal(cohort.rng, 4, 80))
    *votes, model = np.clip(noisy, 0, 3).astype(int)
    table = cohort.table.assign(
        truth=cohort.to_labels(np.median(votes, axis=0).astype(int)),
        model=cohort.to_labels(model),
        **dict(zip(names, cohort.to_labels(votes), strict=True)),
    )
    options = {"classes": list(sizes), "ordered": True, "style": "ama-percent", "margin": 0.05}
    return evaluate(table, predicted="model", readers=names, **options)


def agreement(folder):
    """No reference standard."""
    cohort = Cohort(THREE, 14).add_calls(ash=2, birch=2.5, cedar=1.5, model=2).blank("cedar", 0.2)
    return evaluate(cohort.table.drop(columns="truth"), readers=READERS[:3], predicted="model")


def one_score(folder):
    """A score without a call, in two cohorts and in subgroups, beside readers who only call."""
    cohorts = [
        Cohort(TWO, seed, name).add_calls(ash=1.5, birch=2).add_factor("sex", F=0.6, M=0.4)
        for seed, name in [(15, "north"), (16, "south")]
    ]
    for cohort, signal in zip(cohorts, [2.8, 0.3 + 2.5 * (cohorts[1].table["sex"] == "M")], strict=True):
        cohort.table["risk"] = np.round(signal * cohort.truth + draw_normal(cohort.rng, 100), 2)
    options = {"probabilities": {"cancer": "risk"}, "scale": "score", "by": ["sex"]}
    return evaluate(stack(*cohorts), readers=READERS[:2], **options)


# Choices and the verdict

TUNED_CLASSES = {"colon": 120, "lung": 80, "breast": 55, "ovary": 30, "skin": 8}
AIMS = {
    "accuracy": 0.9,
    "set_coverage": 0.9,
    "sensitivity:*": 0.8,
    "specificity:lung": 0.9,
    "ppv:breast": 0.7,
}
MARKS = {
    "accuracy": 0.85,
    "answer_rate": 0.45,
    "sensitivity:colon": 0.6,
    "balanced_accuracy vs old": -0.02,
    "set_coverage": 0.8,
}


def tuned_cohort(name, seed, factor=1.0, signal=2.4):
    cohort = Cohort(scale(TUNED_CLASSES, factor), seed, name, slides=3)
    return cohort.add_model("old", 1.5).add_model("new", signal, 2.6, balanced=True).table


def tuned_table():
    """Two models in a tuning and a test cohort. A patient has up to three slides."""
    return stack(tuned_cohort("test", 21, 0.6), tuned_cohort("tuning", 22))


def tuned(folder):
    """Every kind of choice, and a go."""
    return evaluate(
        tuned_table(),
        models=name_models("old", "new"),
        tune_on="tuning",
        select_by="balanced_accuracy",
        recalibrate=True,
        families={"female": ["breast", "ovary"], "other": ["colon", "lung"]},
        aim=AIMS,
        pass_marks=MARKS,
        metrics=[*CALLS, "brier"],
        **REVIEW,
    )


def locked_later(folder):
    """A lock meets a later quarter, in which the model does worse and the marks have changed: no go."""
    options = {"metrics": CALLS, **REVIEW}
    first = stack(
        Cohort(scale(THREE, 3), 23, "tuning", 3).add_model(signal=2.6),
        Cohort(THREE, 24, "spring").add_model(),
    )
    marks = {"accuracy": 0.85, "answer_rate": 0.3, "balanced_accuracy": 0.5}
    earlier = evaluate(first, tune_on="tuning", aim={"accuracy": 0.9}, pass_marks=marks, **options)
    earlier.report(folder / "spring", formats=[])
    return evaluate(
        Cohort(scale(THREE, 2), 25, "summer", 2).add_model(signal=0.9).table,
        locked=folder / "spring" / "locked.toml",
        earlier=folder / "spring",
        pass_marks={"accuracy": 0.9, "answer_rate": 0.2, "sensitivity:lung": 0.4},
        excluded={"out of focus": 4},
        level=0.9,
        **options,
    )


def two_classes(folder):
    """One threshold makes every call, and there are too few cases to judge the marks."""
    parts = [Cohort(scale(TWO, 1.5), 26, "tuning", 2), Cohort(TWO, 27, "test")]
    table = stack(*(cohort.add_model(signal=2.2).add_calls(ash=1.8) for cohort in parts))
    return evaluate(
        table,
        readers=["ash"],
        tune_on="tuning",
        aim={"sensitivity:cancer": 0.85},
        pass_marks={"sensitivity:cancer": 0.88, "specificity:cancer": 0.6, "oe_ratio:cancer <": 1.1},
        thresholds=[0.2],
        style="percent",
        **DEFAULT,
    )


def aim_not_shown(folder):
    """Too few patients for the aims, and no cohort that tests them."""
    return evaluate(
        Cohort(THREE, 28, slides=2).add_model().table,
        aim={"accuracy": 0.97, "set_coverage": 0.99, "sensitivity:*": 0.9},
        pass_marks={"accuracy": 0.9},
        metrics=CALLS,
    )


def doubts(folder):
    """Marks that are met, but not under the checks: missing values, a weak run and shared patients."""
    test = Cohort(scale(THREE, 2), 29, "test").blank("truth", 0.08).with_runs([3.2, 3.2, 2.0])
    test.loc[test["case"].isin(test["case"][:6]), ["p_colon", "p_lung", "p_breast"]] = np.nan
    training = Cohort(THREE, 30, "training").with_runs([3, 3, 3])
    shared = test[test["case"].isin(test["case"][10:13])]
    table = stack(test, training, shared.assign(cohort="training", case=shared["case"] + "b"))
    marks = {"accuracy": 0.76, "specificity:lung": 0.86}
    return evaluate(table, pass_marks=marks, accept=["weak_run"], metrics=CALLS, **REVIEW)


def referrals(folder):
    """Only the cases that one of three doctors referred have a diagnosis."""
    cohort = Cohort({"benign": 110, "melanoma": 45, "carcinoma": 25}, 31).add_model(signal=1.8)
    table = cohort.add_factor("doctor", Okafor=0.4, Lindqvist=0.33, Moreau=0.27).table
    hunch = (cohort.truth > 0) + draw_normal(cohort.rng, len(table))
    is_referred = hunch > table["doctor"].map({"Okafor": -0.5, "Lindqvist": 0.4, "Moreau": 0.9})
    table["truth"] = table["truth"].where(is_referred)
    return evaluate(table, referred_by="doctor", metrics=["accuracy"])


# Models


def runs(folder):
    """Two models with three runs, of which one is chosen."""
    cohort = Cohort(THREE, 41, slides=2)
    parts = [
        cohort.add_model("wide", wide).add_model("deep", deep).table.assign(run=run)
        for run, (wide, deep) in enumerate([(1.2, 2.9), (2.0, 1.7), (1.3, 2.5)], 1)
    ]
    return evaluate(stack(*parts), models=name_models("wide", "deep"), select_by="accuracy", thresholds=[0.3])


def folds(folder):
    """A cross-validation that splits some patients, of a model that gives a call and its confidence."""
    table = Cohort(FOUR | {"ovary": 2}, 42, slides=2).add_model().table
    table = table.assign(call=predict(table), confidence=table.filter(regex="^p_").max(axis=1))
    table = table.filter(regex="^(?!p_)").assign(fold=np.arange(len(table)) // 3 % 3)
    return evaluate(table, predicted="call", confidence="confidence", pass_marks={"accuracy": 0.55})


def withheld(folder):
    """A small cohort, small subgroups and a rare label, none of which may be published."""
    main = Cohort(scale(THREE, 2), 43, "main").add_factor("site", Ankara=0.5, Izmir=0.35, Van=0.12, Rize=0.03)
    main.add_calls(call=np.where(main.table["site"] == "Izmir", 0.4, 3))
    main.table.loc[:1, "truth"] = "thymus"
    small = Cohort({"colon": 2, "lung": 1}, 44, "pilot").add_calls(call=2).add_factor("site", Ankara=1)
    table = stack(main, small)
    table["age"] = 40 + np.arange(len(table)) * 7 % 43
    return evaluate(
        table,
        predicted="call",
        by=["site", "age:60"],
        pass_marks={"accuracy@site=*": 0.5},
        claims={"accuracy@pilot": "0.5", "balanced_accuracy@main": "0.731"},
        metrics=CALLS,
    )


def many_classes(folder):
    """A long tail of classes, scored for each patient."""
    sizes = {f"type {letter}": max(1, 26 - 3 * index) for index, letter in enumerate("ABCDEFGHIJKLMN")}
    table = Cohort(sizes, 45, slides=2).add_model(signal=2.2, balanced=True).table
    options = {"unit": "patient", "nouns": {"record": "slide"}, "design": "fixed", "interval": "percentile"}
    metrics = [*CALLS, "ppv", "macro_f1", "top3_accuracy", "oe_ratio"]
    return evaluate(table, metrics=metrics, **options, **DEFAULT)


def rebalancing(folder):
    """Corrections for class imbalance. One class is too rare for SMOTE."""
    cohort = Cohort({"colon": 60, "lung": 26, "breast": 8}, 46)
    metrics = ["balanced_accuracy", "accuracy", "macro_auroc", "scaled_brier", "calibration_intercept"]
    options = {"training_mix": "balanced", "metrics": metrics, "replicates": 40, **EVERYTHING}
    features = cohort.draw_evidence(1.5).round(2)
    return clineval.compare_rebalancing(GaussianNB(), features, cohort.table["truth"], folds=2, **options)


MAIN_STUDIES = [
    readers,
    readers_alone,
    grades,
    agreement,
    one_score,
    tuned,
    locked_later,
    two_classes,
    aim_not_shown,
    doubts,
    referrals,
    runs,
    folds,
    withheld,
    many_classes,
    rebalancing,
]
