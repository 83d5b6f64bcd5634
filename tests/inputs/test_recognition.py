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
    ORDER,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    STAMP,
    TRUTH,
    count_hits,
    count_patients,
    count_right,
    get_truth_scores,
    list_answers,
    load_and_count,
    make_frame,
    name_scores,
    simulate_reads,
    simulate_scores,
    to_names,
)

SEX = np.arange(SIZE) % 2
CODES = range(4)
ONE_HOT = np.eye(4)[TRUTH]

LAYOUTS = {
    "CLAM": make_frame(name_scores(labels=CODES), slide_id=SLIDES, Y=TRUTH * 1.0, Y_hat=CALLS * 1.0),
    "TOAD": make_frame(
        {"slide_id": SLIDES, "sex": SEX, "Y": TRUTH, "Y_hat": CALLS, "site": SEX[::-1], "site_hat": SEX},
        name_scores(labels=CODES),
        site_p=SCORES[:, 0],
    ),
    "STAMP": STAMP.assign(loss=-np.log(OF_TRUTH)),
    "Slideflow": make_frame(
        {"slide": SLIDES},
        name_scores("origin-y_pred{}", CODES),
        {"origin-y_true": TRUTH * 1.0},
        name_scores("origin-uncertainty{}", CODES, SCORES**2 / 9),
    ),
    "Slideflow MIL": make_frame({"slide": SLIDES, "y_true": TRUTH}, name_scores("y_pred{}", CODES)),
    "tidymodels": make_frame(
        {".pred_class": to_names(CALLS)},
        name_scores(".pred_{}"),
        {"id": "train/test split", "origin": to_names(TRUTH), ".row": range(SIZE), ".config": "a"},
    ),
    "bare names between other numbers": make_frame(
        {"age": np.arange(SIZE) + 20.5, "purity": SCORES[:, 0] / 2},
        name_scores("{}"),
        {"entropy": SCORES[:, 1] ** 2, "dx": to_names(TRUTH)},
    ),
    "the call first, under any name": make_frame(
        {"answer": to_names(CALLS), "lesion": to_names(TRUTH)}, name_scores("{} (%)", values=100 * SCORES)
    ),
    "indices and names": make_frame(
        {"label": TRUTH, "label_name": to_names(TRUTH), "pred": CALLS, "pred_name": to_names(CALLS)},
        name_scores("prob_{}"),
    ),
    "logits": make_frame({"label": TRUTH}, name_scores("logit_{}", CODES, np.log(SCORES) + 3)),
    "logits beside probabilities": make_frame(
        {"target": TRUTH}, name_scores("logit{}", CODES, np.log(SCORES)), name_scores("prob{}", CODES)
    ),
    "one-hot truth": make_frame(name_scores("true_{}", values=ONE_HOT), name_scores("pred_{}")),
    "one-hot truth as true and false": make_frame(
        name_scores("is_{}", values=ONE_HOT > 0), name_scores("{}_score")
    ),
    "lists": make_frame(label=TRUTH, probs=SCORES.tolist()),
    "lists as text": make_frame(label=TRUTH, probs=[str(row) for row in SCORES.tolist()]),
    "NumPy's text": make_frame(label=TRUTH, output=[str(row) for row in SCORES]),
    "numbers with semicolons": make_frame(
        label=TRUTH, probs=[";".join(map(str, row)) for row in SCORES.tolist()]
    ),
    "NumPy's scalars": make_frame(label=TRUTH, output=[str(list(row)) for row in SCORES]),
    "tensors": make_frame(
        label=[f"tensor({code})" for code in TRUTH],
        pred=[f"tensor([{code}], device='cuda:0')" for code in CALLS],
        softmax=[f"tensor([{row}], grad_fn=<SoftmaxBackward0>)" for row in SCORES.tolist()],
    ),
    "one-hot vectors": make_frame(
        y_true=[str(row) for row in ONE_HOT.astype(int).tolist()],
        y_pred=[str(row) for row in SCORES.tolist()],
    ),
    "mappings": make_frame(
        gold=to_names(TRUTH), scores=[str(dict(zip(NAMES, row, strict=True))) for row in SCORES.tolist()]
    ),
    "labels with scores": make_frame(
        gold=to_names(TRUTH),
        output=[
            [{"label": name, "score": p} for name, p in zip(NAMES, row, strict=True)]
            for row in SCORES.tolist()
        ],
    ),
    "a row for each class": make_frame({"sample": SLIDES, "truth": to_names(TRUTH)}, name_scores("{}")).melt(
        ["sample", "truth"], var_name="origin", value_name="p"
    ),
    "a row for each class, and no identifier": make_frame(
        {"truth": to_names(TRUTH.repeat(4)), "class": NAMES * SIZE, "probability": SCORES.ravel()}
    ),
    "a block for each class, and no identifier": make_frame(name_scores("{}"), truth=to_names(TRUTH)).melt(
        "truth"
    ),
}


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_need_no_option(layout, as_file, save):
    table = LAYOUTS[layout]
    study, _ = load(save(table) if as_file else table)
    assert count_right(study) == {"model": (RIGHT, SIZE)}
    assert len(study.cases.classes) == 4 and study.cases.raters[0].probabilities.exclusive
    np.testing.assert_allclose(get_truth_scores(study), OF_TRUTH, atol=2e-4)


@pytest.mark.parametrize("name", ["predicted_lesion", "lesion", "label", "diagnosis", "class"])
def test_a_models_call_is_never_its_truth(name, refusal):
    table = make_frame({"image": SLIDES, "sex": SEX, name: to_names(CALLS)}, name_scores("{}"))
    assert "--join FILE" in refusal(table)
    study, _ = load(table, join=make_frame(image=SLIDES, histopathology=to_names(TRUTH))[::-1])
    assert count_right(study) == {"model": (RIGHT, SIZE)}


def test_a_call_at_another_cut_off_or_a_second_choice_is_no_truth(refusal):
    risk = SCORES[:, 0]
    assert "--join" in refusal(
        make_frame(p_tumour=risk, p_normal=1 - risk, result=np.where(risk > 0.2, "tumour", "normal"))
    )
    assert "reference standard" in refusal(
        make_frame(name_scores(), runner_up=to_names(SCORES.argsort(axis=1)[:, -2]))
    )
    assert "reference standard" in refusal(make_frame(p_0=1 - risk, p_1=risk, sex=SEX))


def test_a_perfect_model_is_read_if_its_truth_is_named():
    assert load_and_count(make_frame(name_scores(), true_label=to_names(CALLS))) == {"model": (SIZE, SIZE)}


def test_a_truth_may_stand_as_an_index_and_as_a_name():
    table = make_frame(true_idx=TRUTH, true_label=to_names(TRUTH), pred_idx=CALLS, pred_label=to_names(CALLS))
    study, _ = load(table)
    assert (count_right(study), set(study.cases.classes)) == ({"model": (RIGHT, SIZE)}, set(NAMES))


def test_numbered_calls_beside_named_diagnoses_ask_for_their_codes(refusal):
    table = make_frame(gold=to_names(TRUTH), ai_pred=CALLS)
    assert "say what numbers stand for with codes" in refusal(table)
    assert load_and_count(table, codes=NAMES) == {"model": (RIGHT, SIZE)}


def test_two_columns_that_could_each_be_the_truth_are_a_question():
    table = make_frame(
        sample=SLIDES,
        histology=to_names(TRUTH),
        methylation_class=to_names(CALLS),
        calibrated_score=SCORES.max(axis=1),
    )
    assert list_answers(table)[:2] == [{"truth": "histology"}, {"truth": "methylation_class"}]
    study, _ = load(table, truth="histology", min_confidence=0.6)
    sure = SCORES.max(axis=1) >= 0.6
    assert count_right(study) == {"model": (int((CALLS == TRUTH)[sure].sum()), SIZE)}
    assert study.cases.raters[0].confidence.values.tolist() == SCORES.max(axis=1).tolist()
    rivals = make_frame(
        name_scores(), clinical_diagnosis=to_names(simulate_reads(1)), autopsy=to_names(TRUTH)
    )
    assert list_answers(rivals) == [{"truth": "autopsy"}, {"truth": "clinical_diagnosis"}]


def test_readers_and_models_are_told_apart_by_name_or_asked_about(notes):
    calls = [simulate_reads(seed) for seed in (1, 2, 3)]
    expected = [count_hits(reader) for reader in calls]
    people = make_frame({f"observer.{number}": reader for number, reader in enumerate(calls)}, truth=TRUTH)
    assert load_and_count(people) == dict(zip(["Reader 1", "Reader 2", "Reader 3"], expected, strict=True))
    assert not load(people.drop(columns="truth"))[0].cases.has_reference
    models = make_frame(label=to_names(TRUTH), pred_vit=to_names(calls[0]), pred_resnet=to_names(calls[1]))
    assert load_and_count(models) == {"vit": expected[0], "resnet": expected[1]}
    unnamed = make_frame(truth=to_names(TRUTH), alpha=to_names(calls[0]), beta=to_names(calls[1]))
    assert list_answers(unnamed)[:2] == [
        {"readers": ["alpha", "beta"]},
        {"models": {"alpha": "alpha", "beta": "beta"}},
    ]
    assert "Not used, though holding diagnoses or scores: 2 columns" in notes(
        load(unnamed.assign(pred=to_names(CALLS)))[0]
    )


def test_several_models_with_probabilities():
    other = simulate_scores(1, TRUTH)[1]
    table = make_frame(
        {"dx": to_names(TRUTH), "new_call": to_names(other.argmax(axis=1))},
        name_scores("old_p_{}"),
        name_scores("new_p_{}", values=other),
    )
    study, _ = load(table)
    assert count_right(study) == {"old": (RIGHT, SIZE), "new": count_hits(other.argmax(axis=1))}
    assert study.columns_used["models.new.predicted"] == "new_call"


DIFFERENTIALS = {
    "a list": {"differential": [str(to_names(row)) for row in ORDER[:, :3]]},
    "NumPy's text": {"top3": [str(np.array(to_names(row))) for row in ORDER[:, :3]]},
    "a list without quotes": {"ddx": [f"[{', '.join(to_names(row))}]" for row in ORDER[:, :3]]},
    "numbered": {"llm_answer": ["1. {}\n2. {}\n3. {}".format(*to_names(row)) for row in ORDER[:, :3]]},
    "semicolons": {"prediction": ["; ".join(to_names(row)) + "." for row in ORDER[:, :3]]},
    "columns": {f"top{rank + 1}": to_names(ORDER[:, rank]) for rank in range(3)},
}


@pytest.mark.parametrize("form", DIFFERENTIALS)
def test_differentials(form):
    results = evaluate(make_frame(DIFFERENTIALS[form], diagnosis=to_names(TRUTH)), replicates=20).tidy()
    for depth, metric in enumerate(["accuracy", "top2_accuracy", "top3_accuracy"], 1):
        assert value(results, metric) == pytest.approx(
            (ORDER[:, :depth] == TRUTH[:, None]).any(axis=1).mean()
        )


def test_a_final_full_stop_makes_no_new_class():
    study, _ = load(
        truth=to_names(TRUTH), models={name: [f"{call}." for call in to_names(CALLS)] for name in "ab"}
    )
    assert (set(study.cases.classes), count_right(study)["a"]) == (set(NAMES), (RIGHT, SIZE))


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
    table = make_frame(name_scores(pattern, CODES), strays, truth=TRUTH)[TRUTH < 3]
    study, _ = load(table, probabilities=pattern)
    assert sorted(study.cases.classes) == list("0123") and study.cases.raters[0].probabilities.exclusive
    assert f"no class: {len(strays)} column" in notes(study)


def test_among_scores_that_do_not_sum_to_1_a_doubtful_column_is_a_question():
    table = make_frame(
        name_scores(values=SCORES**0.5), truth=to_names(TRUTH), p_top=SCORES.max(axis=1) ** 0.5
    )
    assert load_and_count(table) == {"model": (RIGHT, SIZE)}
    assert list_answers(table.assign(p_purity=0.9))[0] == {"ignore": ("p_purity",)}


def test_columns_numbered_by_fold_are_not_those_of_classes():
    ill = (TRUTH == 0).astype(int)
    risks = np.column_stack([simulate_scores(seed, TRUTH, 2.5)[1][:, 0] for seed in range(3)])
    hits = [(int(((risk > 0.5) == ill).sum()), SIZE) for risk in risks.T]
    for pattern, values in (("prob_{}", risks), ("prob_{}", risks[:, :2]), ("pred_{}", (risks > 0.5) * 1)):
        table = make_frame(name_scores(pattern, range(values.shape[1]), values), label=ill)
        assert list(load_and_count(table, **list_answers(table)[0]).values()) == hits[: values.shape[1]]
    one_vs_rest = make_frame(name_scores("prob_{}", CODES, SCORES**0.5), label=TRUTH)
    assert load_and_count(one_vs_rest) == {"model": (RIGHT, SIZE)}


def test_a_model_is_not_dropped_beside_stated_readers(notes):
    table = make_frame(
        truth=to_names(TRUTH),
        r1=to_names(simulate_reads(1)),
        r1_with_ai=to_names(simulate_reads(2)),
        AI=to_names(CALLS),
    )
    assert load_and_count(table, readers="r1")["model"] == (RIGHT, SIZE)
    unnamed, _ = load(table.rename(columns={"AI": "CNN"}), readers="r1")
    assert list(count_right(unnamed)) == ["Reader 1"] and "Not used, though holding diagnoses" in notes(
        unnamed
    )


def test_a_confidence_on_an_unknown_scale_is_pointed_out(notes):
    assert "Not used" in notes(load(PLAIN.assign(confidence=(100 * SCORES.max(axis=1)).round()))[0])


def test_one_score_for_two_classes():
    ill, risk = (TRUTH == 0).astype(int), SCORES[:, 0]
    for table in (
        make_frame(y_true=ill, y_pred=risk),
        make_frame(label=ill, prob=risk),
        make_frame(label=ill, pred=(risk > 0.3) * 1, score=risk),
    ):
        cases = load(table)[0].cases
        assert cases.raters[0].probabilities.values[:, cases.classes.index("1")].tolist() == risk.tolist()
    words = make_frame(truth=np.where(ill, "sick", "well"), score=risk)
    assert sorted(next(iter(answer["probabilities"])) for answer in list_answers(words)) == ["sick", "well"]
    assert list_answers(make_frame(truth=ill, psa=risk * 60))[0] == {
        "probabilities": {"1": "psa"},
        "scale": "score",
    }
    top = load(make_frame(label=ill, pred=(risk > 0.5) * 1, confidence=np.maximum(risk, 1 - risk)))[
        0
    ].cases.raters[0]
    assert top.probabilities is None and top.confidence is not None


def test_names_that_only_sound_like_the_truth():
    ill, calls = (TRUTH == 0) * 1, (CALLS == 0) * 1
    study, _ = load(make_frame(label=ill, pred=calls, correct=(ill == calls) * 1, tumour_type=SEX))
    assert study.columns_used["truth"] == "label"
    assert list_answers(make_frame(label=to_names(TRUTH), final_diagnosis=to_names(CALLS)))[:2] == [
        {"truth": "label"},
        {"truth": "final_diagnosis"},
    ]
    assert list_answers(make_frame(name_scores(), final_class=to_names(CALLS))) == [{"truth": "final_class"}]
    assert list_answers(make_frame(ai=to_names(CALLS), pathologist=to_names(TRUTH))) == [
        {"truth": "pathologist"}
    ]


def test_an_unnamed_column_beside_a_model_may_be_another_model():
    assert list_answers(make_frame(gpt4=to_names(simulate_reads(1)), prediction=to_names(CALLS))) == [
        {"truth": "gpt4"}
    ]
    assert list_answers(make_frame(label=(SCORES[:, 0] > 0.5) * 1, score=SCORES[:, 0])) == [
        {"truth": "label"}
    ]
    assert len(list_answers(make_frame(truth=(TRUTH == 0) + 1, prob=SCORES[:, 0]))) == 2


TOP = np.take_along_axis(SCORES, ORDER, axis=1)


def test_scores_from_the_highest_down_are_not_in_the_order_of_the_classes():
    whole, _ = load(make_frame(label=TRUTH, indices=ORDER.tolist(), probs=TOP.tolist()))
    assert get_truth_scores(whole).tolist() == OF_TRUTH.tolist()
    rows = make_frame(
        slide=np.repeat(SLIDES, 2),
        label=to_names(np.repeat(TRUTH, 2)),
        prediction=to_names(ORDER[:, :2].ravel()),
        score=TOP[:, :2].ravel(),
    )
    for table in (
        make_frame(label=TRUTH, topk_indices=ORDER[:, :2].tolist(), topk_probs=TOP[:, :2].tolist()),
        make_frame(label=TRUTH, pred=CALLS, confidence=TOP[:, :3].tolist()),
        rows,
    ):
        study, _ = load(table)
        assert count_right(study) == {"model": (RIGHT, SIZE)}
        assert study.cases.raters[0].confidence.values.tolist() == TOP[:, 0].tolist()
    by_rank, _ = load(make_frame(name_scores("prob_{}", range(1, 5), TOP), truth=TRUTH + 1, pred=CALLS + 1))
    assert by_rank.cases.raters[0].probabilities is None


@pytest.mark.parametrize(
    "table",
    [
        make_frame(name_scores(labels=CODES), truth=TRUTH + 1),
        make_frame(name_scores("V{}", range(1, 5)), truth=TRUTH),
        make_frame(truth=TRUTH, pred=CALLS + 1),
    ],
)
def test_classes_numbered_from_two_starts_are_a_question(table):
    renumbered, as_written = list_answers(table)
    assert load_and_count(table, **renumbered) == {"model": (RIGHT, SIZE)}
    assert len(load(table, classes=range(5), **as_written)[0].cases.classes) == 5


def test_readers_who_count_from_1_beside_a_model_that_counts_from_0():
    table = make_frame(truth=TRUTH, pred=CALLS, dr=simulate_reads(1) + 1)
    study, _ = load(table, readers="dr", **list_answers(table, readers="dr")[0])
    assert count_right(study) == {"model": (RIGHT, SIZE), "Reader 1": count_hits(simulate_reads(1))}


def test_a_slip_among_recognised_probabilities_is_reported(refusal):
    table = make_frame(name_scores("{}"), obs=to_names(TRUTH), pred=to_names(CALLS)).astype({"Lung": object})
    table.loc[2, "Lung"] = "#DIV/0!"
    assert '"Lung" (row 3)' in refusal(table)


def test_doubts_that_are_pointed_out(notes):
    table = make_frame(name_scores(), truth=to_names(TRUTH), patient=SLIDES)
    assert "scored again: 5 rows" in notes(load(pd.concat([table, table[:5]]))[0])
    assert count_patients(table.assign(patient=["yes", "no"] * 30)) == SIZE


def test_labels_that_are_decimals():
    assert load_and_count(make_frame(truth=TRUTH / 2, pred=CALLS / 2)) == {"model": (RIGHT, SIZE)}


@pytest.mark.parametrize("name", ["truth", "label"])
def test_true_and_false_beside_1_and_0(name):
    table = make_frame({name: TRUTH == 0}, pred=(CALLS == 0) * 1)
    assert load_and_count(table) == {"model": (int(((TRUTH == 0) == (CALLS == 0)).sum()), SIZE)}


def test_the_score_of_the_first_of_several_choices_is_the_confidence():
    choices = {f"top{rank + 1}": to_names(ORDER[:, rank]) for rank in range(3)}
    table = make_frame(choices, name_scores("top{}_prob", (1, 2, 3), TOP[:, :3]), label=to_names(TRUTH))
    assert load(table)[0].cases.raters[0].confidence.values.tolist() == TOP[:, 0].tolist()


def test_a_column_called_none_does_not_fill_an_option_that_is_not_set():
    table = make_frame(subtype=to_names(TRUTH), subtype_pred=to_names(CALLS), none=SEX)
    assert count_right(load(table)[0]) == {"model": (RIGHT, SIZE)}
