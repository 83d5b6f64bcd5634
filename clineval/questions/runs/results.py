"""The results on runs and folds that are not estimates."""

from typing import NamedTuple

from clineval.results.doubts import Doubt, FindingKind, Informs
from clineval.results.estimates import Key, Spread


class FoldSpread(NamedTuple):
    """How one of a model's results varies between its folds."""

    key: Key  # of the pooled result
    spread: Spread


class RunFinding(FindingKind):
    """A finding about runs and folds. Each comment lists its names, then its numbers."""

    PATIENTS_ACROSS_FOLDS = Doubt.PATIENTS_ACROSS_FOLDS  # patients, cases
    # Names: the other model, the metric, and the model whose runs vary the more
    WITHIN_SPREAD_OF_RUNS = Informs.NOTE
