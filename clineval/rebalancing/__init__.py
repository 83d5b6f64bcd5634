"""Compare what each correction for class imbalance does to a model, under cross-validation.

`compare` runs the `cross_validation` of each of the `methods`, and evaluates their predictions as models.
For the command line, `features` reads the features from a table.
"""

from clineval.rebalancing.compare import compare_rebalancing

__all__ = ["compare_rebalancing"]
