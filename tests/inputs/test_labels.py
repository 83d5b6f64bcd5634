"""Labels are matched across spellings, and become classes, blanks or no calls."""

import numpy as np
import pandas as pd
import pytest

from clineval.core.cases import NO_CALL, NO_TRUTH, UNKNOWN_TRUTH
from clineval.core.labels import find_label
from clineval.inputs.loading import load


@pytest.mark.parametrize(
    ("text", "labels", "place"),
    [
        (" LUNG ", ["Breast", "Lung"], 1),
        ("Colon.Rectum", ["Colon/Rectum"], 0),
        ("non small cell", ["Non-small-cell"], 0),
        ("2.0", ["1", "2"], 1),
        ("X1", ["0", "1"], 1),
        ("er+", ["ER-", "ER+"], 1),
        ("ER+", ["ER-"], None),
        ("HER2", ["HER2+"], None),
        ("ER.", ["ER-", "ER+"], None),
        ("-1", ["1"], None),
        ("1.1", ["11"], None),
    ],
)
def test_find_label(text, labels, place):
    assert find_label(text, labels) == place


def test_2_is_2_point_0(write):
    for study, _ in (
        load(truth=[1, 2, 3], predicted=[1.0, 2.0, 3.0]),
        load(write("truth,pred\n1,1.0\n2,2.0\n3,3.0")),
    ):
        assert study.cases.classes == ("1", "2", "3")
        assert study.cases.raters[0].calls.tolist() == [0, 1, 2]


def test_none_is_a_label_and_na_is_missing_unless_named(write, notes):
    path = write("truth,predicted\nNone,None\nNA,None\nN/A,#N/A\nNone,NaN\n,None\n")
    study, _ = load(path)
    assert study.cases.classes == ("None",)
    assert study.cases.truth.tolist() == [0, NO_TRUTH, NO_TRUTH, 0, NO_TRUTH]
    assert study.cases.raters[0].calls.tolist() == [0, 0, NO_CALL, NO_CALL, 0]
    assert "4 cells" in notes(study)
    assert load(path, classes=["None", "NA"])[0].cases.truth[1] == 1
    assert load(write("truth,p_NA,p_b\nNA,1,0\nb,0,1\n"))[0].cases.class_sizes.tolist() == [1, 1]


def test_spelling_does_not_depend_on_row_order():
    truth = ["lung", "LUNG", "Lung", "ER+", "ER-"]
    assert {load(truth=t, predicted=t)[0].cases.classes for t in (truth, truth[::-1])} == {
        ("Lung", "ER+", "ER-")
    }


def test_users_text_stays_text(save):
    labels = ["<b>", "&", "$x^2$", "=1+1", "../x"]
    frame = pd.DataFrame(np.eye(5), columns=[f"p_{label}" for label in labels]).assign(truth=labels)
    cases = load(save(frame))[0].cases
    assert [cases.classes[call] for call in cases.raters[0].calls] == labels


def test_order_of_classes(refusal):
    data = {"truth": list("abbcc"), "predicted": list("abbcd")}
    assert load(**data)[0].cases.classes == tuple("bcad")
    study, _ = load(**data, classes=list("czab"))
    assert study.cases.classes == tuple("czabd")
    assert study.notes[0].warning
    assert '"d"' in refusal(**data, classes=list("abc"), ordered=True)
    assert "lowest to highest" in refusal(**data, ordered=True)
    grades = pd.Series(pd.Categorical(["pos", "neg", "ind"], ["neg", "ind", "pos"], ordered=True))
    assert load(truth=grades, predicted=grades, ordered=True)[0].cases.classes == ("neg", "ind", "pos")


def test_rename_merges_after_the_call_is_derived(notes):
    scores = {"a": [0.4], "b": [0.25], "c": [0.35]}
    study, _ = load(
        truth=["b"], probabilities=scores, rename={"b": "bc", "c": "bc", "z": "a"}, classes=list("abc")
    )
    assert study.cases.classes == ("a", "bc")
    assert study.cases.raters[0].calls.tolist() == [0]
    assert study.cases.raters[0].probabilities.values.tolist() == [[0.4, 0.6]]
    assert '"z", which is nowhere' in notes(study)


def test_a_rename_key_in_filtered_rows_is_not_pointed_out(notes):
    frame = pd.DataFrame({"truth": list("abc"), "pred": list("abc"), "site": list("xxy")})
    assert notes(load(frame, where="site=x", rename={"c": "a"})[0]) == ""


def test_numbered_classes_are_named_through_rename(refusal):
    frame = pd.DataFrame({"truth": ["Lung", "Breast"], "p_0": [0.9, 0.2], "p_1": [0.1, 0.8]})
    assert "no label in common" in refusal(frame)
    cases = load(frame, rename={0: "Lung", 1: "Breast"})[0].cases
    assert cases.raters[0].calls.tolist() == cases.truth.tolist() == [1, 0]


def test_calls_that_r_took_from_its_headers():
    frame = pd.DataFrame({"truth": ["A/B", "C"], "pred": ["A.B", "C"], "p_A.B": [1, 0], "p_C": [0, 1]})
    assert load(frame)[0].cases.classes == ("A/B", "C")


def test_a_header_that_fits_two_classes(refusal):
    assert "could be" in refusal(truth=["ER+", "ER-"], probabilities={"ER.": [1, 0], "ER..1": [0, 1]})


def test_lookalikes_are_asked_about_only_without_a_column(notes, refusal):
    truth = ["Kidney-RCC", "Kidney-ChRCC", "Lung"]
    scores = {"Kidney-RCC": [1, 1, 0], "Lung": [0, 0, 1]}
    assert '"Kidney-ChRCC" (1 diagnosis): perhaps "Kidney-RCC"' in refusal(truth=truth, probabilities=scores)
    study, _ = load(truth=truth, probabilities=scores, rename={"Kidney-ChRCC": "Kidney-ChRCC"})
    assert notes(study) == ""
    assert study.cases.raters[0].probabilities.outputs.tolist() == [False, True, True]
    assert notes(load(truth=truth, probabilities=scores | {"Kidney-ChRCC": [0, 0, 0]})[0]) == ""


def test_unknown_and_abstain():
    cases = load(truth=["a", "CUP", None, "a"], predicted=["a", "a", "a", "?"], unknown="cup", abstain="?")[
        0
    ].cases
    assert cases.classes == ("a",)
    assert cases.truth.tolist() == [0, UNKNOWN_TRUTH, NO_TRUTH, 0]
    assert cases.raters[0].calls.tolist() == [0, 0, 0, NO_CALL]


@pytest.mark.parametrize("size", [2400, 9000])
def test_an_identifier_as_truth_is_refused(size, refusal):
    assert "limit is 2000 classes" in refusal(truth=np.arange(size), predicted=np.zeros(size))
    assert "Is it an identifier?" in refusal(truth=np.arange(size // 8), predicted=np.zeros(size // 8))


def test_a_readers_name_is_no_class(refusal):
    frame = pd.DataFrame({"truth": ["a", "b", "dr. ayşe"], "Dr. Ayşe": list("abb"), "A": list("aba")})
    assert "is a reader's name" in refusal(frame, readers="Dr. Ayşe")
    assert len(load(frame, readers="A")[0].cases) == 3


@pytest.mark.parametrize("step", [1, -1])
def test_the_commonest_spelling_is_shown(step):
    frame = pd.DataFrame(
        {
            "truth": ["KOLON", *["Meme"] * 6],
            "predicted": ["Kolon", "Kolon", *["Meme"] * 5],
            "site": ["ANKARA", "Ankara", "Ankara ", "izmir", "İzmir", "van", "van"],
        }
    )
    cases = load(frame[::step], by="site")[0].cases
    assert (cases.classes, cases.factors["site"].levels) == (("Meme", "Kolon"), ("Ankara", "İzmir", "van"))
