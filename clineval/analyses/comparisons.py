"""Is one rater better than another, on the cases that both had?"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from clineval.analyses.performance import AGAINST_TRUTH
from clineval.analyses.rows import Request, alone
from clineval.analyses.setting import Setting, usable
from clineval.inputs.cases import NO_CALL, NOT_GIVEN, Cases, Flags, Rater
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import find
from clineval.measures.measure import Measure

# Macro PPV covers the classes that a rater happens to call, so two raters' values are not of the same thing.
COMPARABLE = tuple(measure for measure in AGAINST_TRUTH if measure.better and measure.name != "macro_ppv")


def on_shared_cases(setting: Setting, measure: Measure, first: Rater, second: Rater) -> Term | None:
    shared = usable(first, measure.needs) & usable(second, measure.needs)
    one, other = (setting.sample(rater, measure.needs, shared) for rater in (first, second))
    return (one, other) if one and other and measure.applies(one) and measure.applies(other) else None


def differences(setting: Setting, pairs: Iterable[tuple[Rater, Rater]]) -> Iterator[Request]:
    for first, second in pairs:
        for measure in COMPARABLE:
            if term := on_shared_cases(setting, measure, first, second):
                yield Request(Contrast(measure, (term,), paired=True), first.name, second.name)


def right_where(cases: Cases, event: Flags, given: Flags) -> Rater:
    """A stand-in whose accuracy is the share of the given cases with the event."""
    return Rater("", "vote", np.where(given, np.where(event, cases.truth, NO_CALL), NOT_GIVEN))


def who_was_right(setting: Setting, first: Rater, second: Rater, names: tuple[str, str]) -> Iterator[Request]:
    """The shared cases that only the first got right, and those that only the second did."""
    cases = setting.cases
    first_right, second_right = first.calls == cases.truth, second.calls == cases.truth
    for name, event in zip(names, (first_right & ~second_right, second_right & ~first_right), strict=True):
        if sample := setting.sample(right_where(cases, event, first.given & second.given)):
            yield replace(alone(find("accuracy"), sample, metric=name), rater=first.name, versus=second.name)


def discordance(setting: Setting, pairs: Iterable[tuple[Rater, Rater]]) -> Iterator[Request]:
    for first, second in pairs:
        yield from who_was_right(setting, first, second, ("only_rater_right", "only_versus_right"))
