"""Are the readers right when they are sure, and is the model when it answers as many cases?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Rater
from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.raters import usable
from clineval.questions.readers.analysis_terms import (
    alone,
    mean_gap,
    mean_over,
    panels,
    sample_beside,
    sample_on,
    studies,
)


def _rated(reader: Rater) -> Flags:
    """A read with no call needs no confidence: it is the least sure of all."""
    if reader.sureness is None or np.isnan(reader.sureness).all():
        return np.zeros(len(reader.calls), dtype=bool)
    return ~np.isnan(reader.sureness) | (reader.calls == NO_CALL)


def _of_both(model: Rater, reader: Rater) -> Flags:
    return usable(model, "confidence") & _rated(reader)


def accuracy_by_confidence(context: Context) -> Iterator[Request]:
    levels = tuple(context.study.cases.scales.confidence)
    for case_set, model in studies(context) if levels else ():
        for name, readers in panels(case_set).items():
            samples = [sample_on(case_set, each, _rated(each), thresholds=levels) for each in readers]
            for metric in ("level_accuracy", "sure_share", "sure_accuracy"):
                yield from mean_over(case_set, metric, samples, name, pooled=True)
        if model is None:
            continue
        matched = {
            reader: sample
            for reader in case_set.cases.select_raters("reader")
            if (sample := sample_beside(case_set, model, reader, _of_both, thresholds=levels))
        }
        pairs = [(sample, alone(sample, reader)) for reader, sample in matched.items()]
        details: dict[str, Any] = {"pooled": True, "view": "with_readers"}
        yield from mean_over(case_set, "sure_accuracy", matched.values(), model.name, **details)
        yield from mean_gap(case_set, "sure_accuracy", pairs, model.name, **details)
