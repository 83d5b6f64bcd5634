"""Is one rater better than another, on the cases that both had?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from clineval.analyses.case_set import CaseSet, Request, beside
from clineval.analyses.context import Context, Output
from clineval.analyses.raters import usable
from clineval.inputs.cases import Flags, Rater
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import against_truth, find
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.results.caveats import Caveat, CaveatKind, caveat


def comparable(case_set: CaseSet) -> list[Measure]:
    """The measures of which a difference means something."""
    return [
        measure
        for measure in against_truth()
        if measure.better
        # Macro PPV covers the classes that a rater happens to call, so two values are not of the same thing.
        and measure.name != "macro_ppv"
        # A model ranks every family, but a reader's few classes may all fall into one.
        and not (case_set.is_of_families and measure.needs == "ranking")
    ]


def on_shared_cases(
    case_set: CaseSet, measure: Measure, first: Rater, second: Rater, among: Flags | bool = True
) -> Term | None:
    shared = usable(first, measure.needs) & usable(second, measure.needs) & among
    one, other = (case_set.sample(rater, measure.needs, shared) for rater in (first, second))
    return (one, other) if one and other and measure.applies_to(one) and measure.applies_to(other) else None


def _scored_by_both(
    case_set: CaseSet, measure: Measure, *raters: Rater
) -> tuple[Flags | bool, Caveat | None]:
    """A model that gives no score for a hard class must not gain by it in an average over classes."""
    outputs = [
        each.probabilities.outputs & (case_set.cases.class_sizes > 0) for each in raters if each.probabilities
    ]
    if measure.needs != "scores" or measure.per_class or len(outputs) < 2 or (outputs[0] == outputs[1]).all():
        return True, None
    both, either = np.logical_and(*outputs), np.logical_or(*outputs)
    return both[case_set.cases.truth], caveat(CaveatKind.SHARED_OUTPUTS, int(both.sum()), int(either.sum()))


def differences(case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]]) -> Iterator[Request]:
    for (first, second), measure in product(pairs, comparable(case_set)):
        among, note = _scored_by_both(case_set, measure, first, second)
        if term := on_shared_cases(case_set, measure, first, second, among):
            contrast = Contrast(measure, (term,), paired=True)
            yield case_set.request(contrast, first.name, versus=second.name, caveat=note)


def who_was_right(
    case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]], metrics: Sequence[str]
) -> Iterator[Request]:
    """The shared cases that only one of a pair got right."""

    def on_shared(first: Rater, second: Rater) -> Sample | None:
        shared = case_set.sample(first, among=usable(second, "calls"))
        return shared and replace(shared, others=(second,))

    for first, second in pairs:
        if both := beside(first, second, on_shared):
            yield from (case_set.request_one(find(name), both, versus=second.name) for name in metrics)


def rater_against_rater(context: Context) -> Iterator[Request]:
    """Models against each other, and against each reader. Corrections stand against the uncorrected model."""
    uncorrected = context.study.uncorrected
    for cohort in context.scored:
        for case_set in cohort.for_comparisons:
            models, cases = cohort.models_in(case_set), case_set.cases
            pairs = list(combinations(models, 2))
            if uncorrected:
                pairs = [(each, case_set.rater(uncorrected)) for each in models if each.name != uncorrected]
            pairs += product(models, [*cases.with_role("reader"), *cases.with_role("vote")])
            yield from differences(case_set, pairs)
            yield from who_was_right(case_set, pairs, ("only_rater_right", "only_versus_right"))


def winner(context: Context) -> Iterator[Output]:
    """The ranking behind the choice of the leading model, and its value once the choice is allowed for."""
    if selection := context.choices.selection:
        yield from (*selection.ranking, selection.corrected)
