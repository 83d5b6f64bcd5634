"""Cases that no model or reader assessed, as when a joined file lists more cases than were predicted."""

import numpy as np

from clineval.inputs.cases import Flags
from clineval.inputs.layout.columns import Layout
from clineval.inputs.log import Log
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs


def drop_unassessed(layout: Layout, assessed: Flags, reason: str, options: Options, log: Log) -> Layout:
    """Leave them out of the study, unless they belong in the denominator of a locked answer rate."""
    kept = assessed
    has_locked_test = options.locked or (options.aim and options.cohort)
    if has_locked_test and layout.count is None and Doubt.NO_PREDICTION.key not in options.accept:
        cohorts = [column for option, column in layout.factors.values() if option == "cohort"]
        cohort = cohorts[0].distinct().codes if cohorts else np.zeros(len(assessed), dtype=int)
        kept = np.isin(cohort, cohort[assessed])
    if kept.all():
        return layout
    has_model = any(rater.role == "model" for rater in layout.raters)
    layout = layout.take(np.flatnonzero(kept))
    log.exclude(Doubt.NO_PREDICTION if has_model else Informs.NOTE, reason, layout)
    return layout
