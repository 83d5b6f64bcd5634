"""A role is taken on evidence that leaves one reading. Anything else is a question."""

import numpy as np
import pandas as pd
import pytest

from clineval import evaluate
from clineval.inputs.loading import load
from tests.helpers import value
from tests.inputs.samples import (
    CALLS,
    NAMES,
    OF_TRUTH,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    answers,
    frame,
    named,
    of_truth,
    predictions,
    reads,
    right,
    scores,
)

SEX = np.arange(SIZE) % 2
CODES = range(4)
ONE_HOT = np.eye(4)[TRUTH]

LAYOUTS = {
    "CLAM": frame(scores(labels=CODES), slide_id=SLIDES, Y=TRUTH * 1.0, Y_hat=CALLS * 1.0),
    "TOAD": frame(
        {"slide_id": SLIDES, "sex": SEX, "Y": TRUTH, "Y_hat": CALLS, "site": SEX[::-1], "site_hat": SEX},
        scores(labels=CODES),
        site_p=SCORES[:, 0],
    ),
    "STAMP": frame(
        {"PATIENT": SLIDES, "origin": named(TRUTH), "pred": named(CALLS)},
        scores("origin_{}"),
        loss=-np.log(OF_TRUTH),
    ),
    "Slideflow": frame(
        {"slide": SLIDES},
        scores("origin-y_pred{}", CODES),
        {"origin-y_true": TRUTH * 1.0},
        scores("origin-uncertainty{}", CODES, SCORES**2 / 9),
    ),
    "Slideflow MIL": frame({"slide": SLIDES, "y_true": TRUTH}, scores("y_pred{}", CODES)),
    "tidymodels": frame(
        {".pred_class": named(CALLS)},
        scores(".pred_{}"),
        {"id": "train/test split", "origin": named(TRUTH), ".row": range(SIZE), ".config": "a"},
    ),
    "bare names between other numbers": frame(
        {"age": np.arange(SIZE) + 20.5, "purity": SCORES[:, 0] / 2},
        scores("{}"),
        {"entropy": SCORES[:, 1] ** 2, "dx": named(TRUTH)},
    ),
    "the call first, under any name": frame(
        {"answer": named(CALLS), "lesion": named(TRUTH)}, scores("{} (%)", values=100 * SCORES)
    ),
    "indices and names": frame(
        {"label": TRUTH, "label_name": named(TRUTH), "pred": CALLS, "pred_name": named(CALLS)},
        scores("prob_{}"),
    ),
    "logits": frame({"label": TRUTH}, scores("logit_{}", CODES, np.log(SCORES) + 3)),
    "logits beside probabilities": frame(
        {"target": TRUTH}, scores("logit{}", CODES, np.log(SCORES)), scores("prob{}", CODES)
    ),
    "one-hot truth": frame(scores("true_{}", values=ONE_HOT), scores("pred_{}")),
    "one-hot truth as true and false": frame(scores("is_{}", values=ONE_HOT > 0), scores("{}_score")),
    "lists": frame(label=TRUTH, probs=SCORES.tolist()),
    "lists as text": frame(label=TRUTH, probs=[str(row) for row in SCORES.tolist()]),
    "NumPy's text": frame(label=TRUTH, output=[str(row) for row in SCORES]),
    "numbers with semicolons": frame(label=TRUTH, probs=[";".join(map(str, row)) for row in SCORES.tolist()]),
    "NumPy's scalars": frame(label=TRUTH, output=[str(list(row)) for row in SCORES]),
    "tensors": frame(
        label=[f"tensor({code})" for code in TRUTH],
        pred=[f"tensor([{code}], device='cuda:0')" for code in CALLS],
        softmax=[f"tensor([{row}], grad_fn=<SoftmaxBackward0>)" for row in SCORES.tolist()],
    ),
    "one-hot vectors": frame(
        y_true=[str(row) for row in ONE_HOT.astype(int).tolist()],
        y_pred=[str(row) for row in SCORES.tolist()],
    ),
    "mappings": frame(
        gold=named(TRUTH), scores=[str(dict(zip(NAMES, row, strict=True))) for row in SCORES.tolist()]
    ),
    "labels with scores": frame(
        gold=named(TRUTH),
        output=[
            [{"label": name, "score": p} for name, p in zip(NAMES, row, strict=True)]
            for row in SCORES.tolist()
        ],
    ),
    "a row for each class": frame({"sample": SLIDES, "truth": named(TRUTH)}, scores("{}")).melt(
        ["sample", "truth"], var_name="origin", value_name="p"
    ),
    "a row for each class, and no identifier": frame(
        {"truth": named(TRUTH.repeat(4)), "class": NAMES * SIZE, "probability": SCORES.ravel()}
    ),
    "a block for each class, and no identifier": frame(scores("{}"), truth=named(TRUTH)).melt("truth"),
}


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_need_no_option(layout, as_file, write):
    table = LAYOUTS[layout]
    study, _ = load(write(table.to_csv(index=False)) if as_file else table)
    assert right(study) == {"model": (RIGHT, SIZE)}
    assert len(study.cases.classes) == 4 and study.cases.raters[0].probabilities.exclusive
    np.testing.assert_allclose(of_truth(study), OF_TRUTH, atol=2e-4)


@pytest.mark.parametrize("name", ["predicted_lesion", "lesion", "label", "diagnosis", "class"])
def test_a_models_call_is_never_its_truth(name, refusal):
    table = frame({"image": SLIDES, "sex": SEX, name: named(CALLS)}, scores("{}"))
    assert "--join FILE" in refusal(table)
    study, _ = load(table, join=frame(image=SLIDES, histopathology=named(TRUTH))[::-1])
    assert right(study) == {"model": (RIGHT, SIZE)}


def test_a_call_at_another_cut_off_or_a_second_choice_is_no_truth(refusal):
    risk = SCORES[:, 0]
    assert "--join" in refusal(
        frame(p_tumour=risk, p_normal=1 - risk, result=np.where(risk > 0.2, "tumour", "normal"))
    )
    assert "reference standard" in refusal(frame(scores(), runner_up=named(SCORES.argsort(axis=1)[:, -2])))
    assert "reference standard" in refusal(frame(p_0=1 - risk, p_1=risk, sex=SEX))


def test_a_perfect_model_is_read_if_its_truth_is_named():
    assert right(load(frame(scores(), true_label=named(CALLS)))[0]) == {"model": (SIZE, SIZE)}


def test_a_truth_may_stand_as_an_index_and_as_a_name():
    table = frame(true_idx=TRUTH, true_label=named(TRUTH), pred_idx=CALLS, pred_label=named(CALLS))
    study, _ = load(table)
    assert (right(study), set(study.cases.classes)) == ({"model": (RIGHT, SIZE)}, set(NAMES))


def test_numbered_calls_beside_named_diagnoses_ask_for_their_codes(refusal):
    table = frame(gold=named(TRUTH), ai_pred=CALLS)
    assert "say what numbers stand for with codes" in refusal(table)
    assert right(load(table, codes=NAMES)[0]) == {"model": (RIGHT, SIZE)}


def test_two_columns_that_could_each_be_the_truth_are_a_question():
    table = frame(
        sample=SLIDES,
        histology=named(TRUTH),
        methylation_class=named(CALLS),
        calibrated_score=SCORES.max(axis=1),
    )
    assert answers(table)[:2] == [{"truth": "histology"}, {"truth": "methylation_class"}]
    study, _ = load(table, truth="histology", min_confidence=0.6)
    sure = SCORES.max(axis=1) >= 0.6
    assert right(study) == {"model": (int((CALLS == TRUTH)[sure].sum()), SIZE)}
    assert study.cases.raters[0].confidence.values.tolist() == SCORES.max(axis=1).tolist()
    rivals = frame(scores(), clinical_diagnosis=named(reads(1)), autopsy=named(TRUTH))
    assert answers(rivals) == [{"truth": "autopsy"}, {"truth": "clinical_diagnosis"}]


def test_readers_and_models_are_told_apart_by_name_or_asked_about(notes):
    calls = [reads(seed) for seed in (1, 2, 3)]
    hits = [(int((each == TRUTH).sum()), SIZE) for each in calls]
    people = frame({f"observer.{number}": each for number, each in enumerate(calls)}, truth=TRUTH)
    assert right(load(people)[0]) == dict(zip(["Reader 1", "Reader 2", "Reader 3"], hits, strict=True))
    assert not load(people.drop(columns="truth"))[0].cases.has_reference
    models = frame(label=named(TRUTH), pred_vit=named(calls[0]), pred_resnet=named(calls[1]))
    assert right(load(models)[0]) == {"vit": hits[0], "resnet": hits[1]}
    unnamed = frame(truth=named(TRUTH), alpha=named(calls[0]), beta=named(calls[1]))
    assert answers(unnamed)[:2] == [
        {"readers": ["alpha", "beta"]},
        {"models": {"alpha": "alpha", "beta": "beta"}},
    ]
    assert "Not used, though holding diagnoses or scores: 2 columns" in notes(
        load(unnamed.assign(pred=named(CALLS)))[0]
    )


def test_several_models_with_probabilities():
    other = predictions(1, TRUTH)[1]
    table = frame(
        {"dx": named(TRUTH), "new_call": named(other.argmax(axis=1))},
        scores("old_p_{}"),
        scores("new_p_{}", values=other),
    )
    study, _ = load(table)
    assert right(study) == {"old": (RIGHT, SIZE), "new": (int((other.argmax(axis=1) == TRUTH).sum()), SIZE)}
    assert study.columns_used["models.new.predicted"] == "new_call"


ORDER = np.argsort(-SCORES, axis=1)[:, :3]
DIFFERENTIALS = {
    "a list": {"differential": [str(named(row)) for row in ORDER]},
    "NumPy's text": {"top3": [str(np.array(named(row))) for row in ORDER]},
    "a list without quotes": {"ddx": [f"[{', '.join(named(row))}]" for row in ORDER]},
    "numbered": {"llm_answer": ["1. {}\n2. {}\n3. {}".format(*named(row)) for row in ORDER]},
    "semicolons": {"prediction": ["; ".join(named(row)) + "." for row in ORDER]},
    "columns": {f"top{rank + 1}": named(ORDER[:, rank]) for rank in range(3)},
}


@pytest.mark.parametrize("form", DIFFERENTIALS)
def test_differentials(form):
    results = evaluate(frame(DIFFERENTIALS[form], diagnosis=named(TRUTH)), replicates=20).tidy()
    for depth, metric in enumerate(["accuracy", "top2_accuracy", "top3_accuracy"], 1):
        assert value(results, metric) == pytest.approx(
            (ORDER[:, :depth] == TRUTH[:, None]).any(axis=1).mean()
        )


def test_a_final_full_stop_makes_no_new_class():
    study, _ = load(truth=named(TRUTH), models={name: [f"{call}." for call in named(CALLS)] for name in "ab"})
    assert (set(study.cases.classes), right(study)["a"]) == (set(NAMES), (RIGHT, SIZE))


STRAYS = {
    "the highest": ("prob_{}", {"prob_max": SCORES.max(axis=1)}),
    "any other number": ("p_{}", {"p_purity": np.linspace(0.2, 0.99, SIZE), "p_necrosis": SCORES[:, 2] / 3}),
    "words": ("p_{}", {"p_stage": ["T1", "T2"] * 30}),
    "the middle of a word": ("C{}", {"Confidence": SCORES.max(axis=1), "Centre": SEX}),
}


@pytest.mark.parametrize("kind", STRAYS)
def test_a_pattern_takes_in_no_column_that_is_no_class(kind, notes):
    pattern, strays = STRAYS[kind]
    # No case has the last class, which keeps its column all the same.
    table = frame(scores(pattern, CODES), strays, truth=TRUTH)[TRUTH < 3]
    study, _ = load(table, probabilities=pattern)
    assert sorted(study.cases.classes) == list("0123") and study.cases.raters[0].probabilities.exclusive
    assert f"no class: {len(strays)} column" in notes(study)


def test_among_scores_that_do_not_sum_to_1_a_doubtful_column_is_a_question():
    table = frame(scores(values=SCORES**0.5), truth=named(TRUTH), p_top=SCORES.max(axis=1) ** 0.5)
    assert right(load(table)[0]) == {"model": (RIGHT, SIZE)}
    assert answers(table.assign(p_purity=0.9))[0] == {"ignore": ("p_purity",)}


def test_columns_numbered_by_fold_are_not_those_of_classes():
    ill = (TRUTH == 0).astype(int)
    risks = np.column_stack([predictions(seed, TRUTH, 2.5)[1][:, 0] for seed in range(3)])
    hits = [(int(((risk > 0.5) == ill).sum()), SIZE) for risk in risks.T]
    for pattern, values in (("prob_{}", risks), ("prob_{}", risks[:, :2]), ("pred_{}", (risks > 0.5) * 1)):
        table = frame(scores(pattern, range(values.shape[1]), values), label=ill)
        assert list(right(load(table, **answers(table)[0])[0]).values()) == hits[: values.shape[1]]
    one_vs_rest = frame(scores("prob_{}", CODES, SCORES**0.5), label=TRUTH)
    assert right(load(one_vs_rest)[0]) == {"model": (RIGHT, SIZE)}


def test_a_model_is_not_dropped_beside_stated_readers(notes):
    table = frame(truth=named(TRUTH), r1=named(reads(1)), r1_with_ai=named(reads(2)), AI=named(CALLS))
    assert right(load(table, readers="r1")[0])["model"] == (RIGHT, SIZE)
    unnamed, _ = load(table.rename(columns={"AI": "CNN"}), readers="r1")
    assert list(right(unnamed)) == ["Reader 1"] and "Not used, though holding diagnoses" in notes(unnamed)


def test_a_confidence_on_an_unknown_scale_is_pointed_out(notes):
    assert "Not used" in notes(load(PLAIN.assign(confidence=(100 * SCORES.max(axis=1)).round()))[0])


def test_one_score_for_two_classes():
    ill, risk = (TRUTH == 0).astype(int), SCORES[:, 0]
    for table in (
        frame(y_true=ill, y_pred=risk),
        frame(label=ill, prob=risk),
        frame(label=ill, pred=(risk > 0.3) * 1, score=risk),
    ):
        cases = load(table)[0].cases
        assert cases.raters[0].probabilities.values[:, cases.classes.index("1")].tolist() == risk.tolist()
    words = frame(truth=np.where(ill, "sick", "well"), score=risk)
    assert sorted(next(iter(each["probabilities"])) for each in answers(words)) == ["sick", "well"]
    assert answers(frame(truth=ill, psa=risk * 60))[0] == {"probabilities": {"1": "psa"}, "scale": "score"}
    top = load(frame(label=ill, pred=(risk > 0.5) * 1, confidence=np.maximum(risk, 1 - risk)))[
        0
    ].cases.raters[0]
    assert top.probabilities is None and top.confidence is not None


def test_names_that_only_sound_like_the_truth():
    ill, calls = (TRUTH == 0) * 1, (CALLS == 0) * 1
    study, _ = load(frame(label=ill, pred=calls, correct=(ill == calls) * 1, tumour_type=SEX))
    assert study.columns_used["truth"] == "label"
    assert answers(frame(label=named(TRUTH), final_diagnosis=named(CALLS)))[:2] == [
        {"truth": "label"},
        {"truth": "final_diagnosis"},
    ]
    assert answers(frame(scores(), final_class=named(CALLS))) == [{"truth": "final_class"}]
    assert answers(frame(ai=named(CALLS), pathologist=named(TRUTH))) == [{"truth": "pathologist"}]


def test_an_unnamed_column_beside_a_model_may_be_another_model():
    assert answers(frame(gpt4=named(reads(1)), prediction=named(CALLS))) == [{"truth": "gpt4"}]
    assert answers(frame(label=(SCORES[:, 0] > 0.5) * 1, score=SCORES[:, 0])) == [{"truth": "label"}]
    assert len(answers(frame(truth=(TRUTH == 0) + 1, prob=SCORES[:, 0]))) == 2


TOP = np.take_along_axis(SCORES, np.argsort(-SCORES, axis=1), axis=1)


def test_scores_from_the_highest_down_are_not_in_the_order_of_the_classes():
    order = np.argsort(-SCORES, axis=1)
    whole, _ = load(frame(label=TRUTH, indices=order.tolist(), probs=TOP.tolist()))
    assert of_truth(whole).tolist() == OF_TRUTH.tolist()
    rows = frame(
        slide=np.repeat(SLIDES, 2),
        label=named(np.repeat(TRUTH, 2)),
        prediction=named(order[:, :2].ravel()),
        score=TOP[:, :2].ravel(),
    )
    for table in (
        frame(label=TRUTH, topk_indices=order[:, :2].tolist(), topk_probs=TOP[:, :2].tolist()),
        frame(label=TRUTH, pred=CALLS, confidence=TOP[:, :3].tolist()),
        rows,
    ):
        study, _ = load(table)
        assert right(study) == {"model": (RIGHT, SIZE)}
        assert study.cases.raters[0].confidence.values.tolist() == TOP[:, 0].tolist()
    by_rank, _ = load(frame(scores("prob_{}", range(1, 5), TOP), truth=TRUTH + 1, pred=CALLS + 1))
    assert by_rank.cases.raters[0].probabilities is None


@pytest.mark.parametrize(
    "table",
    [
        frame(scores(labels=CODES), truth=TRUTH + 1),
        frame(scores("V{}", range(1, 5)), truth=TRUTH),
        frame(truth=TRUTH, pred=CALLS + 1),
    ],
)
def test_classes_numbered_from_two_starts_are_a_question(table):
    renumbered, as_written = answers(table)
    assert right(load(table, **renumbered)[0]) == {"model": (RIGHT, SIZE)}
    assert len(load(table, classes=range(5), **as_written)[0].cases.classes) == 5


def test_readers_who_count_from_1_beside_a_model_that_counts_from_0():
    table = frame(truth=TRUTH, pred=CALLS, dr=reads(1) + 1)
    study, _ = load(table, readers="dr", **answers(table, readers="dr")[0])
    assert right(study) == {"model": (RIGHT, SIZE), "Reader 1": (int((reads(1) == TRUTH).sum()), SIZE)}


def test_a_slip_among_recognised_probabilities_is_reported(refusal):
    table = frame(scores("{}"), obs=named(TRUTH), pred=named(CALLS)).astype({"Lung": object})
    table.loc[2, "Lung"] = "#DIV/0!"
    assert '"Lung" (row 3)' in refusal(table)


def test_doubts_that_are_pointed_out(notes):
    table = frame(scores(), truth=named(TRUTH), patient=SLIDES)
    assert "scored again: 5 rows" in notes(load(pd.concat([table, table[:5]]))[0])
    assert load(table.assign(patient=["yes", "no"] * 30))[0].cases.n_patients == SIZE


def test_labels_that_are_decimals_or_truth_values():
    assert right(load(frame(truth=TRUTH / 2, pred=CALLS / 2))[0]) == {"model": (RIGHT, SIZE)}
    study, _ = load(frame(truth=TRUTH == 0, pred=(CALLS == 0) * 1))
    assert right(study) == {"model": (int(((TRUTH == 0) == (CALLS == 0)).sum()), SIZE)}


def test_true_and_false_beside_1_and_0_under_any_name():
    table = frame(label=TRUTH == 0, pred=(CALLS == 0) * 1)
    assert right(load(table)[0]) == {"model": (int(((TRUTH == 0) == (CALLS == 0)).sum()), SIZE)}


def test_the_score_of_the_first_of_several_choices_is_the_confidence():
    choices = {f"top{rank + 1}": named(ORDER[:, rank]) for rank in range(3)}
    table = frame(choices, scores("top{}_prob", (1, 2, 3), TOP[:, :3]), label=named(TRUTH))
    assert load(table)[0].cases.raters[0].confidence.values.tolist() == TOP[:, 0].tolist()


def test_a_column_called_none_does_not_fill_an_option_that_is_not_set():
    table = frame(subtype=named(TRUTH), subtype_pred=named(CALLS), none=SEX)
    assert right(load(table)[0]) == {"model": (RIGHT, SIZE)}
