"""What each correction for class imbalance does to a model, under cross-validation."""

from clineval.rebalancing.compare import compare_rebalancing

__all__ = ["compare_rebalancing"]
