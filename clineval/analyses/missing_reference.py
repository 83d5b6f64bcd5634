"""The cases that nobody scored: how they differ from the rest, and what accuracy they allow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.analyses.comparisons import right_where
from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import Request, alone
from clineval.analyses.setting import Setting
from clineval.inputs.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Flags, Rater
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find

MINUS_SCORED = " - scored"
KINDS = {"no_reference": NO_TRUTH, "unknown": UNKNOWN_TRUTH}
NEED_NO_TRUTH = (find("answer_rate", "overall"), find("mean_confidence"), find("alert_rate", "class"))


def _against_scored(blind: Setting, rater: Rater, view: str, rows: Flags, scored: Flags) -> Iterator[Request]:
    rest = dict(blind.samples_for(NEED_NO_TRUTH, rater, scored))
    for measure, sample in blind.samples_for(NEED_NO_TRUTH, rater, rows):
        yield alone(measure, sample, view=view)
        if measure in rest:
            yield Request(Contrast(measure, ((sample, rest[measure]),)), rater.name, view=view + MINUS_SCORED)


def _requests(blind: Setting, cases: Cases, rater: Rater) -> Iterator[Request]:
    unscored, right = cases.truth < 0, (rater.calls == cases.truth) & (cases.truth >= 0)
    if not (unscored & rater.given).any():
        return
    for view, code in KINDS.items():
        yield from _against_scored(blind, rater, view, cases.truth == code, ~unscored)
    for view, metric, event in (
        ("", "no_reference_rate", unscored),
        ("worst_case", "accuracy", right),
        ("best_case", "accuracy", right | (unscored & (rater.calls >= 0))),
    ):
        if sample := blind.sample(right_where(blind.cases, event, rater.given)):
            yield alone(find("accuracy"), sample, rater=rater.name, view=view, metric=metric)


def without_reference(setting: Setting, cases: Cases, raters: Sequence[str]) -> list[Estimate]:
    """`cases` holds the setting's cases and those with no reference diagnosis."""
    if (cases.truth >= 0).all():
        return []
    blind = replace(
        setting,
        cases=replace(cases, truth=np.zeros_like(cases.truth)),
        scheme=replace(setting.scheme, fixed_mix=False),
    )
    return blind.answer(request for name in raters for request in _requests(blind, cases, blind.rater(name)))
