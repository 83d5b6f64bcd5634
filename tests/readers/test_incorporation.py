"""A reference that was made from the readers' own calls is pointed out, beside the comparison with them."""

import numpy as np
import pandas as pd
import pytest

import clineval
from benchmarks.incorporation import finding_rate, simulate_reads, vote
from clineval.api import pipeline
from clineval.report.blocks import Paragraph
from tests.document.building import abstract_sentence, build_document, main_text, tables_in
from tests.helpers import gated

READERS = ["Okafor", "Smith", "Tanaka", "Weber"]
TRUTH, CALLS = simulate_reads(np.random.default_rng(0), 5, 200, 0.7)
READS = pd.DataFrame(CALLS[:, :4], columns=READERS)
MODES = READS.mode(axis=1)
UNTIED = int((MODES.count(axis=1) == 1).sum())


def study(truth, reads=READS):
    return reads.assign(truth=np.asarray(truth).astype(int), predicted=CALLS[:, 4])


def findings(table, **options):
    options = {"readers": READERS, "metrics": "accuracy", "replicates": 20} | options
    return " ".join(clineval.evaluate(table, **options).findings())


def test_the_caution_stands_wherever_the_comparison_does():
    table, options = study(MODES[0]), {"readers": READERS, "replicates": 20}
    caution = (
        f"The reference standard matched the readers' majority vote in all {UNTIED} cases without a tie. "
        "If it was made from these reads, incorporation bias favours the readers over the model."
    )
    result = clineval.evaluate(table, **options)
    assert (
        "for the model than for the four readers" in result.findings()[0] and caution in result.findings()[0]
    )
    assert caution in " ".join(str(result).split())
    results, _ = pipeline.run(table, options)
    assert abstract_sentence(results).endswith(
        "The reference standard may have been made from the readers' own diagnoses, which would favour them."
    )
    assert main_text(results).count(caution) == 2  # the results, and the legend of the readers' figure
    assert caution in tables_in(results, "readers")["Results of each reader"].caption
    texts = [block.text for block in build_document(results).blocks if isinstance(block, Paragraph)]
    assert [text for text in texts if "than for the four readers" in text and caution in text]


@pytest.mark.parametrize(
    "truth",
    [
        MODES.max(axis=1),
        vote(np.random.default_rng(1), READS.to_numpy()),
        np.where(MODES.count(axis=1) == 1, MODES[0], TRUTH),
    ],
    ids=["highest", "at random", "adjudicated"],
)
def test_ties_may_be_broken_in_any_way(truth):
    assert f"majority vote in all {UNTIED} cases" in findings(study(truth))


@pytest.mark.parametrize("rounding", [np.floor, np.ceil])
def test_the_median_grade(rounding):
    said = findings(study(rounding(READS.median(axis=1))), ordered=True, classes=list("01234"))
    assert "matched the readers' median grade" in said


def test_one_readers_calls_are_published_without_the_name():
    published, _ = gated(study(READS["Smith"]), readers=READERS)
    said = f"{abstract_sentence(published)} {main_text(published)}"
    assert "matched the diagnosis of Reader 2 in all 200 cases" in said and "Smith" not in said


def test_a_lone_reader():
    table = study(READS["Smith"], READS[["Smith"]])
    assert "incorporation bias" in findings(table, readers=["Smith"])
    assert "incorporation bias" not in findings(table.head(20), readers=["Smith"])


def test_readers_who_skipped_cases_and_no_model():
    reads = READS.astype("Int64").mask(np.eye(4, dtype=bool)[np.arange(200) % 4])
    table = reads.assign(truth=reads.mode(axis=1)[0])
    assert "incorporation bias favours the readers." in findings(table)


def test_each_cohort_is_judged_by_itself():
    both = pd.concat([study(MODES[0]).assign(site="A"), study(TRUTH).assign(site="B")], ignore_index=True)
    said = findings(both, cohort="site")
    assert "In cohort A, the reference standard matched" in said and said.count("incorporation bias") == 1


def test_good_readers_whose_vote_is_always_right_are_no_finding():
    """Each is wrong on a tenth of the cases, and never two at once. Copies of a slide add no evidence."""
    wrong = np.arange(200)[:, None] % 10 == np.arange(4)
    table = study(TRUTH, pd.DataFrame((TRUTH[:, None] + wrong) % 5, columns=READERS))
    copies = pd.concat([table.assign(patient=table.index)] * 30, ignore_index=True)
    assert "incorporation" not in findings(table) + findings(copies.reset_index(names="case"))


def test_false_alarms_in_a_seeded_slice_of_the_benchmark():
    for accuracy in (0.8, 0.9, 0.97):
        assert finding_rate("independent", 200, 6, 150, accuracy) <= 0.02
        assert finding_rate("independent", 200, 3, 50, accuracy, shared=0.4) <= 0.02
