"""What the appendix says of ordered classes."""

from tests.document.test_wording import in_appendix
from tests.statistics.test_weighted_kappa import GRADES, one_gross_error

ORDERED = {"predicted": "predicted", "classes": GRADES, "ordered": True}


def test_a_cut_limit_is_said(run):
    table = one_gross_error()
    text = in_appendix(run(table.assign(dr0=table["truth"]), readers=["dr0"], replicates=1000, **ORDERED))
    assert "to what the two kappas' intervals allow" in text
