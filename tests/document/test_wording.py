"""What the console and the appendix say of the same small studies."""

import pandas as pd
import pytest

import clineval
from clineval.planning.assumptions import parse_option
from clineval.report.blocks import Listing, Paragraph, ReportTable
from clineval.writers.text import to_text
from tests.document.building import build_document

PAIRS = pd.DataFrame({"truth": list("ab") * 10, "predicted": list("abaa") * 5})


def on_console(table, **options):
    return " ".join(str(clineval.evaluate(table, replicates=50, **options)).split())


def in_appendix(results):
    blocks = build_document(results).blocks
    return to_text([each for each in blocks if isinstance(each, Listing | Paragraph | ReportTable)], 10_000)


def test_a_missing_patient_column_is_said(run):
    said = "No patient column was given"
    assert said in on_console(PAIRS) and said not in in_appendix(run(PAIRS))
    assert "Each case was assumed to come from a different patient" in in_appendix(run(PAIRS))
    assert said not in on_console(PAIRS.assign(patient=range(20)))
    assert said not in on_console(PAIRS.assign(n=2), count="n")


def test_advice_on_options_stays_on_the_console(run):
    table = PAIRS.assign(dr=["unclear", *PAIRS["truth"][1:]])
    assert "rename and abstain" in on_console(table, readers="dr")
    appendix = in_appendix(run(table, readers="dr"))
    assert "kept as a class" in appendix and "rename" not in appendix


def test_the_bounds_and_their_finding_share_a_denominator():
    reference = pd.DataFrame({"id": range(22), "truth": [None, *"ab" * 10, None], "dr": list("ba") * 11})
    text = on_console(PAIRS[["predicted"]].assign(id=range(20)), join=reference, case="id", readers="dr")
    assert "One of 20 cases given to the model had no reference diagnosis" in text
    assert f"could have been {5 / 20:.3f} to {6 / 20:.3f}" in text


def test_a_failed_claim_shows_enough_digits(run):
    table = pd.DataFrame({"truth": list("ab"), "predicted": list("aa"), "n": [7249, 2751]})
    options = {"count": "n", "claims": {"accuracy": "%73"}, "metrics": "accuracy"}
    text = on_console(table, **options)
    assert "was 0.7249, not %73" in text and "%73 7249/10,000 0.7249 (" in text
    assert " 0.7249 (" in in_appendix(run(table, **options))


def test_numbers_are_read_as_they_are_written_in_turkish():
    assert [parse_option("sensitivity", text) for text in ("0,8", "%80", "80%")] == [0.8] * 3
    with pytest.raises(clineval.InputError, match="1,250"):
        parse_option("mix", "1,250")


@pytest.mark.parametrize("readers", [["x"], ["x", "y"]])
def test_few_readers_have_no_vote_and_lead_themselves(readers, simulation, run):
    results = run(simulation(40).calls(*readers).table(), readers=readers)
    assert "vote" not in in_appendix(results)
    headline = next(each for each in build_document(results).blocks if isinstance(each, ReportTable))
    assert [row[0] for row in headline.rows[:-1]] == (
        ["Reader 1"] if len(readers) == 1 else ["Reader 1", "Reader 2", "Average reader"]
    )


def test_missing_is_a_subgroup_but_is_not_compared(run):
    results = run(PAIRS.assign(site=["x", "x", "y", "y", None] * 4), by="site")
    groups = set(results.estimates.to_frame()["group"])
    assert groups == {"", "site=x", "site=y", "site=(missing)", "site=x - site=y", "site=(all)"}
