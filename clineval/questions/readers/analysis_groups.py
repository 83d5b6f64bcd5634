"""Do groups of readers differ: by themselves, against the model, or in what they gain from aid?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.requests import comparable, on_shared_cases
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.measure import Measure
from clineval.questions.groups.analysis import pairs_to_compare
from clineval.questions.readers.analysis_terms import aided_pairs, panels, studies
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, READER_GROUPS, Group, Level

_OF_A_GROUP = ("accuracy", "balanced_accuracy", "macro_auroc")
Members = Mapping[Group, Sequence[Rater]]


def members_by_group(context: Context, case_set: CaseSet) -> Members:
    """With their aided reads."""
    return {
        Group(case_set.group.cohort, Level(READER_GROUPS, name)): [
            each for each in case_set.cases.raters if (each.unaided or each.name) in readers
        ]
        for name, readers in context.study.reader_groups.items()
    }


def _by_group(
    case_set: CaseSet,
    measure: Measure,
    terms: Mapping[Rater, Term | None],
    groups: Members,
    *,
    are_compared: bool,
    **keys: Any,
) -> Iterator[Request]:
    found = {
        group: own
        for group, members in groups.items()
        if (own := tuple(filter(None, map(terms.get, members))))
    }
    for group, own in found.items():
        yield case_set.request(
            Contrast(measure, own, paired="versus" in keys, panel=True), group=group, **keys
        )
    for first, second in (
        pairs_to_compare({group: len(own) for group, own in found.items()}) if are_compared else ()
    ):
        contrast = Contrast(
            measure, found[first] + found[second], paired=True, panel=True, n_subtracted=len(found[second])
        )
        yield case_set.request(contrast, group=first, minus_group=second, **keys)


def between_groups(context: Context) -> Iterator[Request]:
    wanted = (*_OF_A_GROUP, context.options.primary_metric)
    for case_set, model in studies(context) if context.study.reader_groups else ():
        groups, readers = members_by_group(context, case_set), case_set.cases.select_raters("reader")
        for measure in (
            each for each in comparable(case_set) if each.name in wanted and each.scope == "overall"
        ):
            for name, panel in panels(case_set).items():
                own: dict[Rater, Term | None] = {
                    each: (sample, None)
                    for each in panel
                    for _, sample in case_set.samples_for([measure], each)
                }
                yield from _by_group(
                    case_set, measure, own, groups, are_compared=name == AVERAGE_READER, rater=name
                )
            gains = {pair[0]: on_shared_cases(case_set, measure, *pair) for pair in aided_pairs(case_set)}
            yield from _by_group(
                case_set,
                measure,
                gains,
                groups,
                are_compared=True,
                rater=AVERAGE_AIDED,
                versus=AVERAGE_READER,
            )
            if model is not None:
                leads = {each: on_shared_cases(case_set, measure, model, each) for each in readers}
                yield from _by_group(
                    case_set,
                    measure,
                    leads,
                    groups,
                    are_compared=False,
                    rater=model.name,
                    versus=AVERAGE_READER,
                )
