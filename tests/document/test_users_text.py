"""The study's nouns and the style's decimal mark change our own words and numbers, and never the user's."""

import numpy as np
import pandas as pd
import pytest

import clineval
from tests.printed.word_text import appendix_text

NOUNS = {"case": "slide", "reader": "pathologist"}
SIZE = 120


def write_appendix(folder, table, **options):
    options = {"template": "tripod-full"} | options
    result = clineval.evaluate(table, truth="truth", predicted="predicted", replicates=20, **options)
    return appendix_text(result.report(folder, formats=["docx"]) / "appendix.docx")


def make_table(classes, **columns):
    """Each class in turn. Every fifth prediction is the next class."""
    truth = np.arange(SIZE) % len(classes)
    predicted = (truth + (np.arange(SIZE) % 5 == 0)) % len(classes)
    labels = np.array(classes)
    filled = {name: np.resize(np.repeat(values, len(classes)), SIZE) for name, values in columns.items()}
    return pd.DataFrame({"truth": labels[truth], "predicted": labels[predicted], **filled})


@pytest.mark.parametrize("text", ["case-control", "a reader study", "Cases", "$cases", "Reader 1 set"])
def test_a_value_in_a_condition_stays_as_typed(text, tmp_path):
    table = make_table(["Lung", "Colon"], design=[text, "cohort", "registry"])
    appendix = write_appendix(tmp_path, table, by="design", where="design!=cohort", nouns=NOUNS)
    assert text in appendix
    assert "80 slides" in appendix

    result = clineval.evaluate(
        table, truth="truth", predicted="predicted", characteristics="design", where=f"design!={text}",
        nouns=NOUNS, replicates=20,
    )  # fmt: skip
    drawn = [
        label.get_text() for label in result.plot("flow").findobj(lambda part: hasattr(part, "get_text"))
    ]
    assert text in " ".join(drawn)


@pytest.mark.parametrize("label", ["Case", "Reader", "$Cases", "Index case"])
def test_a_class_may_have_the_name_of_a_noun(label, tmp_path):
    appendix = write_appendix(tmp_path, make_table([label, "Urothelial", "Vulva"]), nouns=NOUNS)
    plain = write_appendix(tmp_path / "plain", make_table(["Adrenal", "Urothelial", "Vulva"]), nouns=NOUNS)
    assert appendix.count(label) - plain.count(label) == plain.count("Adrenal") > 0
    assert f"{SIZE} slides" in appendix


def test_a_code_keeps_its_point_where_our_numbers_take_the_styles(tmp_path):
    table = make_table(["Lung", "Colon"], morphology=["8140.3", "8070.3", "8041.3"])
    table.loc[table["morphology"] == "8140.3", "truth"] = "8140.3"
    appendix = write_appendix(tmp_path, table, unknown="8140.3", rename={"Lung": "C34.9"}, style="lancet")
    assert "C34.9" in appendix and "0·80" in appendix
    assert "8140·3" not in appendix and "C34·9" not in appendix


def test_a_code_in_a_note_keeps_its_point(tmp_path):
    one_run = make_table(["Lung", "Colon"], confidence=[0.9, 0.6]).assign(case=range(SIZE))
    table = pd.concat([one_run.assign(run=run) for run in ("8140.3", "8070.3")], ignore_index=True)
    table.loc[:6, "confidence"] = np.nan
    appendix = write_appendix(
        tmp_path, table, case="case", run="run", confidence="confidence", style="lancet"
    )
    (note,) = [line for line in appendix.splitlines() if "without a confidence" in line]
    assert "8140.3" in note
