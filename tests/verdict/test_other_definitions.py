"""The value of each other definition that may explain a claim, on tables with no symmetry."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clineval.questions.claims.results import Claim, OtherDefinition
from tests.document.building import printed
from tests.verdict.by_hand import counted, evaluate, join, scored, titled

CLASSES = list("abcdef")
# Nothing is called d, no case is of e, and f is only declared.
UNEVEN = counted(
    *[(31, "a", "a"), (9, "a", "b"), (3, "a", "c"), (2, "b", "a"), (14, "b", "b"), (1, "b", "e")],
    *[(5, "c", "a"), (6, "c", "c"), (4, "d", "b"), (3, "d", "c")],
)
WITH_BLANKS = join(UNEVEN, counted((5, "b", None), (2, "c", None))).assign(case=range(85))
AVERAGED = {
    "accuracy": "sensitivity",
    "balanced_accuracy": "sensitivity",
    "macro_ppv": "ppv",
    "macro_specificity": "specificity",
    "macro_f1": "f1",
    "weighted_f1": "f1",
    **{f"{name}:b": name for name in ("sensitivity", "ppv", "specificity", "npv", "f1")},
}


def checked(table, figures, **options):
    claims = {key: f"{figure:.6f}" for key, figure in figures.items()}
    return evaluate(table, claims=claims, **options)._results.get_outputs(Claim)


def assert_explained(definition, table, figures, **options):
    """Each figure is either the result itself, or is put down to this definition."""
    claims = checked(table, figures, **options)
    assert not all(claim.holds for claim in claims)
    for (key, figure), claim in zip(figures.items(), claims, strict=True):
        is_same = claim.actual.estimate == pytest.approx(figure)
        assert (claim.holds, definition in claim.explanations) == (is_same, not is_same), key


def by_class(truth, calls):
    """The measures of each label that occurs, and of all pooled. An undefined one is 0."""
    labels = sorted({*truth, *calls})
    counts = metrics.multilabel_confusion_matrix(truth, calls, labels=labels).reshape(-1, 4)
    cells = pd.DataFrame([*counts, counts.sum(axis=0)], [*labels, "pooled"], ["tn", "fp", "fn", "tp"])
    measures = cells.assign(
        size=cells.tp + cells.fn,
        sensitivity=cells.tp / (cells.tp + cells.fn),
        ppv=cells.tp / (cells.tp + cells.fp),
        specificity=cells.tn / (cells.tn + cells.fp),
        npv=cells.tn / (cells.tn + cells.fn),
        f1=2 * cells.tp / (2 * cells.tp + cells.fp + cells.fn),
        accuracy=(cells.tp + cells.tn) / len(truth),
    ).fillna(0)
    return measures[:-1], measures.loc["pooled"]


@pytest.mark.parametrize("table", [UNEVEN, WITH_BLANKS], ids=["all answered", "with blanks"])
class TestFromTheMatrix:
    def columns(self, table):
        return table["truth"], table["predicted"].fillna("none")

    @pytest.mark.parametrize("name", ["MICRO", "MACRO", "WEIGHTED", "UNDEFINED_AS_ZERO"])
    def test_each_average_over_the_classes_explains_its_own_figure(self, table, name):
        each, pooled = by_class(*self.columns(table))
        averages = {
            "MICRO": pooled,
            "MACRO": each[each["size"] > 0].mean(),
            "WEIGHTED": each.mul(each["size"], axis=0).sum() / len(table),
            "UNDEFINED_AS_ZERO": each.mean(),
        }
        figures = {key: averages[name][metric] for key, metric in AVERAGED.items()}
        assert_explained(OtherDefinition[name], table, figures, classes=CLASSES)

    def test_the_transposed_table_swaps_the_reference_and_the_calls(self, table):
        each, _ = by_class(*reversed(self.columns(table)))
        macro = each[each["size"] > 0].mean()
        of_b = {key: each.loc["b", metric] for key, metric in AVERAGED.items() if ":" in key}
        overall = {key: macro[metric] for key, metric in AVERAGED.items() if ":" not in key}
        assert_explained(OtherDefinition.TRANSPOSED, table, of_b, classes=CLASSES)
        assert_explained(OtherDefinition.TRANSPOSED_MACRO, table, overall, classes=CLASSES)

    def test_the_figures_of_other_software_are_over_the_classes_that_have_cases(self, table):
        each, _ = by_class(*self.columns(table))
        macro = each[each["size"] > 0].mean()
        caret = (macro.sensitivity + macro.specificity) / 2
        f1 = 2 / (1 / macro.sensitivity + 1 / macro.ppv)
        for figures, expected in [
            ((caret, macro.accuracy, f1), ["CARET_BALANCED", "ONE_VS_REST", "F1_OF_MACROS"]),
            ((macro.accuracy, caret, caret), ["ONE_VS_REST", "CARET_BALANCED", ""]),
        ]:
            stated = dict(zip(["accuracy", "balanced_accuracy", "macro_f1"], figures, strict=True))
            claims = checked(table, stated, classes=CLASSES)
            assert ["".join(each.name for each in claim.explanations) for claim in claims] == expected


def test_only_one_of_two_classes_has_another_that_could_be_the_positive():
    table = counted((31, "a", "a"), (9, "a", "b"), (2, "b", "a"), (15, "b", "b"))
    figures = {"sensitivity:a": 15 / 17, "ppv:b": 31 / 33, "npv:a": 31 / 33, "f1:b": 62 / 73}
    assert_explained(OtherDefinition.OTHER_POSITIVE, table, figures)
    (claim,) = checked(UNEVEN, {"sensitivity:a": 14 / 17}, classes=CLASSES)
    assert claim.explanations == ()


def test_the_matrix_is_that_of_the_named_model_in_the_named_cohort():
    other = counted((20, "a", "a"), (7, "b", "a"), (9, "b", "b"), (4, "c", "c"))
    weak = UNEVEN.assign(predicted=UNEVEN["predicted"].mask(UNEVEN.index < 11, "c"))
    table = join(
        *(other.assign(model=name, cohort="north", case=other["case"] + 100) for name in ("new", "old")),
        UNEVEN.assign(model="new", cohort="south"),
        weak.assign(model="old", cohort="south"),
    )
    figures = {
        f"{name}/macro_f1@{cohort}": metrics.f1_score(part["truth"], part["predicted"], average="weighted")
        for (name, cohort), part in table.groupby(["model", "cohort"])
    }
    options = {"rater": "model", "cohort": "cohort", "lead": "new", "classes": CLASSES}
    assert_explained(OtherDefinition.WEIGHTED, table, figures, **options)


def test_over_runs_another_average_is_the_mean_of_each_run_s():
    runs = [
        UNEVEN.assign(predicted=UNEVEN["predicted"].mask(UNEVEN.index < n, "c"), run=n) for n in (0, 3, 20)
    ]
    mean = np.mean([metrics.f1_score(run["truth"], run["predicted"], average="weighted") for run in runs])
    assert_explained(OtherDefinition.WEIGHTED, join(*runs), {"macro_f1": mean}, classes=CLASSES)


def test_the_mean_over_unequal_folds_is_not_the_pooled_result():
    table = join(scored(20, 8, fold=0), scored(30, 3, 100, fold=1), scored(50, 2, 200, fold=2))
    assert_explained(OtherDefinition.MEAN_OF_FOLDS, table, {"accuracy": (0.6 + 0.9 + 0.96) / 3})


def test_a_figure_may_be_of_the_answered_cases_or_of_families():
    options = {"classes": CLASSES, "families": {"ab": ["a", "b"]}}
    assert_explained(OtherDefinition.ANSWERED, WITH_BLANKS, {"accuracy": 51 / 78}, **options)
    assert_explained(OtherDefinition.FAMILIES, WITH_BLANKS, {"accuracy": 62 / 85}, **options)


class TestFromProbabilities:
    rng = np.random.default_rng(3)
    truth = np.repeat(CLASSES, [25, 15, 9, 7, 5, 3])
    scores = rng.dirichlet(np.ones(6), 64) + 0.15 * (truth[:, None] == np.array(CLASSES))
    scores /= scores.sum(axis=1, keepdims=True)
    table = pd.DataFrame(scores, columns=CLASSES).add_prefix("p_").assign(truth=truth)

    @pytest.mark.parametrize("k", [2, 3, 5])
    def test_an_accuracy_may_be_of_the_top_few(self, k):
        figure = metrics.top_k_accuracy_score(self.truth, self.scores, k=k)
        (claim,) = checked(self.table, {"accuracy": figure}, metrics=[f"top{n}_accuracy" for n in (2, 3, 5)])
        assert [definition.value for definition in claim.explanations] == [f"top-{k} accuracy"]

    def test_an_auroc_may_be_over_pairs_of_classes(self):
        figure = metrics.roc_auc_score(self.truth, self.scores, multi_class="ovo")
        assert_explained(OtherDefinition.HAND_TILL, self.table, {"auroc": figure}, metrics="hand_till_auroc")


def test_a_figure_holds_to_half_of_its_last_digit_however_it_is_printed():
    """The accuracy is 0.725, and the sensitivity of a is 29/40 too."""
    spellings = {
        "Holds": ["0.72", "0.73", "0·73", "0,73", "72.5", " 73 % ", "73", ".725", "0.7"],
        "Does not hold": ["0.724", "0.726", "0.74", "0.720", "72.0%", "0.73%", "0.8"],
    }
    for verdict, figures in spellings.items():
        keys = [
            "accuracy",
            "Accuracy",
            "ACCURACY",
            *(f"{m}:{c}" for m in ("recall", "ppv", "f1") for c in "ab"),
        ]
        result = evaluate(scored(80, 22), claims=dict(zip(keys, figures, strict=False)))
        assert list(result.table("claims")["Verdict"]) == [verdict] * len(figures)


def test_the_table_and_the_finding_give_each_claim_its_own_result_and_explanations():
    claims = {"accuracy": "0.65", "sensitivity:a": "0.816", "ppv:b": "0.654", "ppv:c": "0.9"}
    result = evaluate(UNEVEN, claims=claims, classes=CLASSES)
    rows = printed(titled(result, "judgements", "Claims against the cases"))
    assert [[*row[:3], row[3][:5], *row[4:]] for row in rows] == [
        ["Accuracy", "0.65", "51/78", "0.654", "Holds", ""],
        ["Sensitivity for a", "0.816", "31/43", "0.721", "Does not hold", "the transposed table"],
        ["PPV for b", "0.654", "14/27", "0.519", "Does not hold", "the micro average"],
        ["PPV for c", "0.9", "6/12", "0.500", "Does not hold", ""],
    ]
    assert (
        "Three of four claims did not hold. Sensitivity for a was 0.721, not 0.816 (which the transposed "
        "table would give). PPV for b was 0.519, not 0.654 (which the micro average would give). "
        "PPV for c was 0.500, not 0.9."
    ) in " ".join(result.findings())
