"""What the appendix says of ordered classes."""

from tests.document.test_wording import in_appendix
from tests.statistics.test_weighted_kappa import GRADES, READERS, graded_study, one_gross_error

ORDERED = {"predicted": "predicted", "classes": GRADES, "ordered": True}


def test_the_vote_is_described_as_a_median(run):
    text = in_appendix(run(graded_study(), readers=READERS, **ORDERED))
    assert "the median of the readers' grades" in text and "the readers' median grade" in text
    assert "tied vote" not in text and "a tie is no answer" not in text
    assert "one grade more than the largest error seen" in text and "is a score limit" in text


def test_classes_with_no_order_have_neither_median_nor_weights(run):
    text = in_appendix(run(graded_study(), predicted="predicted", readers=READERS))
    assert "a tie is no answer" in text and "median grade" not in text and "largest error" not in text


def test_a_cut_limit_is_said(run):
    table = one_gross_error()
    text = in_appendix(run(table.assign(dr0=table["truth"]), readers=["dr0"], replicates=1000, **ORDERED))
    assert "what the limits of the two kappas allow" in text
