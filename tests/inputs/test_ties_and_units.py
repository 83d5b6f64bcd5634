"""Ties between probabilities, a resampler's training rows, and counts where rows are combined."""

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import clineval
from tests.helpers import row, tidy, value


@pytest.mark.parametrize("names", [["a", "b", "c"], ["z", "m", "a"]])
@pytest.mark.parametrize("view", ["", "recalibrated", "ensemble"])
def test_a_tie_goes_to_the_first_column_whatever_the_names(names, view):
    rng = np.random.default_rng(0)
    probabilities, truth = rng.multinomial(4, [1 / 3] * 3, 90) / 4, np.arange(90) % 3
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in names])
    table = table.assign(truth=np.take(names, truth), case=range(90))
    options = {"training_mix": "balanced"} if view == "recalibrated" else {}
    if view == "ensemble":  # runs that disagree, and whose mean is the tied probabilities
        shift = (
            np.where(probabilities > 0, 0.01, 0)
            * [1, -1, 0]
            * (probabilities[:, :2] > 0).all(axis=1)[:, None]
        )
        shift = np.sign(shift) / 64
        runs = [table.assign(run=sign, **table.iloc[:, :3].add(sign * shift)) for sign in (1, -1)]
        table = pd.concat(runs)
    frame = tidy(table, metrics="accuracy", classes=sorted(names), **options)
    assert value(frame, "accuracy", view=view) == pytest.approx(
        np.mean(probabilities.argmax(axis=1) == truth)
    )


@pytest.mark.parametrize("other", ["absent", "well"])
def test_a_lone_score_of_one_half_is_negative_as_in_scikit_learn(other):
    frame = tidy(truth=[other, other, "ill"], probabilities={"ill": [0.5, 0.1, 0.9]}, metrics="accuracy")
    assert value(frame, "accuracy") == 1


@pytest.mark.parametrize(
    ("columns", "apparent"),
    [
        ({"truth": "obs", "predicted": "pred", "case": "rowIndex", "fold": "Resample"}, "AllData"),
        ({"predicted": ".pred_class", "case": ".row", "fold": "id", "setting": ".config"}, "Apparent"),
    ],
)
def test_a_resamplers_training_rows_are_no_run(columns, apparent):
    def resample(name, cases, wrong):
        truth = np.where(cases % 2, "a", "b")
        predicted = np.where(np.arange(len(cases)) < wrong, np.where(cases % 2, "b", "a"), truth)
        return pd.DataFrame(
            {"truth": truth, "predicted": predicted, "case": cases, "fold": name, "setting": 1}
        )

    parts = [resample("R1", np.arange(20), 2), resample("R2", np.arange(10, 30), 6)]
    table = pd.concat([*parts, resample(apparent, np.arange(40), 0)]).rename(columns=columns)
    result = clineval.evaluate(table, replicates=20, metrics="accuracy")
    assert value(result.tidy(), "accuracy") == pytest.approx((18 / 20 + 14 / 20) / 2)
    assert f"training data (resample {apparent}): 40" in " ".join(str(result).split())


@pytest.fixture
def hospital():
    """Twelve biopsies have a diagnosis, four of them CRC. Ten of them have two slides each, and a read."""
    names = [f"B{number}" for number in range(100, 112)]
    truth = np.resize(["CRC", "Lung", "Breast"], 12)
    slides = pd.DataFrame({"slide_id": [f"{name}_{part}" for name in names[:10] for part in "AB"]})
    slides = slides.assign(p_Colon=0.5, p_Lung=0.3, p_Breast=0.2, stain=["HE"] * 19 + ["PAS"])
    reads = pd.DataFrame({"accession": names[:10], "reader": "Lee", "call": "Lung;Colon"})
    return slides, {
        "join": [pd.DataFrame({"accession": names, "diagnosis": truth}), reads],
        "extract": {"slide_id": "{accession}_{}"},
        "truth": "diagnosis",
        "reads": "call",
        "read_by": "reader",
        "ranked": ";",
        "unit": "accession",
        "rename": {"CRC": "Colon"},
        "excluded": {"No tumour": 5},
        "nouns": {"case": "biopsy", "record": "slide"},
        "replicates": 20,
    }


@pytest.mark.parametrize(("where", "slides"), [((), 20), ("stain!=PAS", 19)])
def test_the_flow_and_the_renaming_count_biopsies(hospital, where, slides, tmp_path):
    table, options = hospital
    folder = clineval.evaluate(
        table, **options, where=where, publish="CRC", formats=["pdf"], metrics="accuracy"
    ).report(tmp_path)
    text = " ".join(
        " ".join(page.extract_text().split()) for page in PdfReader(folder / "appendix.pdf").pages
    )
    for words in ("17 biopsies considered", "12 biopsies", "2 excluded", f"10 biopsies with {slides} slides"):
        assert words in text
    assert '"CRC" to "Colon" (4)' in text
    assert ("1 slide of the remaining biopsies" in text) == bool(where)


def test_a_list_that_a_reader_gave_for_a_whole_biopsy_is_scored(hospital):
    table, options = hospital
    top_2 = row(tidy(table, **options), "top2_accuracy", rater="Lee")
    assert (top_2["numerator"], top_2["denominator"]) == (4 + 3, 10)


def test_different_lists_for_the_slides_of_one_biopsy_are_not_combined():
    table = pd.DataFrame(
        {"truth": list("aabbcc"), "patient": list("112233"), "predicted": ["a;b", "a;c"] * 3}
    )
    with pytest.warns(clineval.InputWarning, match="different ranked lists"):
        frame = tidy(table, ranked=";", unit="patient")
    assert "top2_accuracy" not in set(frame["metric"])
