"""The results of a reader study that are not estimates."""

from typing import NamedTuple

from clineval.results.doubts import FindingKind, Informs
from clineval.results.keys import RaterKey
from clineval.results.summaries import Share

RELIANCE_METRICS = {"model_wrong": "follows_wrong_model", "model_right": "ignores_right_model"}  # by view


class ModelOnlyConfusion(NamedTuple):
    """A model's confusion that the readers made far less often or never, on the cases that they read."""

    key: RaterKey
    truth: str
    call: str
    by_model: Share  # of the class's cases
    by_readers: Share  # of their reads of the class


class ReaderFinding(FindingKind):
    """A finding about the readers. Each comment lists its names, then its numbers."""

    FEW_READERS = Informs.NOTE  # readers
    # These three flatter the readers, and not the model.
    REFERENCE_IS_VOTE = Informs.NOTE  # cases
    REFERENCE_IS_MEDIAN = Informs.NOTE  # cases
    REFERENCE_IS_READER = Informs.NOTE  # cases
