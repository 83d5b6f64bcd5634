"""The panel: the average reader, their vote, a model against them, and the effect of aid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.analyses.comparisons import COMPARABLE, differences, on_shared_cases, who_was_right
from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import Request
from clineval.analyses.setting import Setting
from clineval.inputs.cases import NO_CALL, NOT_GIVEN, Cases, Rater
from clineval.intervals.contrast import Contrast

AVERAGE_READER, MAJORITY, AVERAGE_AIDED = "readers", "majority", "aided"
MIN_VOTERS = 3  # between two readers, every disagreement would be a tie
PANEL_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "kappa",
    "weighted_kappa",
    "top2_accuracy",
    "top3_accuracy",
    "top5_accuracy",
    "expected_cost",
    "sensitivity",
    "specificity",
)
PANEL_MEASURES = tuple(measure for measure in COMPARABLE if measure.name in PANEL_METRICS)
CHANGES = ("wrong_to_right", "right_to_wrong")


def with_majority(cases: Cases) -> Cases:
    """Add the call that most readers made. Abstentions cast no vote, and a tie is no call."""
    readers = cases.with_role("reader")
    if len(readers) < MIN_VOTERS:
        return cases
    votes = np.zeros((len(cases), len(cases.classes)), dtype=np.int16)
    for reader in readers:
        votes[reader.calls >= 0, reader.calls[reader.calls >= 0]] += 1
    leading = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    calls = np.where(leading.sum(axis=1) == 1, leading.argmax(axis=1), NO_CALL)
    read = np.any([reader.given for reader in readers], axis=0)
    return replace(cases, raters=(*cases.raters, Rater(MAJORITY, "vote", np.where(read, calls, NOT_GIVEN))))


def average(setting: Setting, readers: Sequence[Rater], name: str) -> Iterator[Request]:
    for measure in PANEL_MEASURES:
        terms = tuple(
            (sample, None) for reader in readers for _, sample in setting.samples_for([measure], reader)
        )
        if terms:
            yield Request(Contrast(measure, terms, panel=True), name)


def mean_difference(setting: Setting, pairs: Sequence[tuple[Rater, Rater]], rater: str) -> Iterator[Request]:
    """The mean over readers of a difference, each on the cases that the reader read."""
    for measure in PANEL_MEASURES:
        terms = tuple(term for pair in pairs if (term := on_shared_cases(setting, measure, *pair)))
        if terms:
            yield Request(Contrast(measure, terms, paired=True, panel=True), rater, AVERAGE_READER)


def _aided_pairs(setting: Setting) -> list[tuple[Rater, Rater]]:
    return [
        (aided, setting.rater(aided.unaided)) for aided in setting.cases.with_role("aided") if aided.unaided
    ]


def averages(setting: Setting) -> Iterator[Request]:
    yield from average(setting, setting.cases.with_role("reader"), AVERAGE_READER)
    yield from average(setting, setting.cases.with_role("aided"), AVERAGE_AIDED)


def against_panel(setting: Setting, models: Iterable[Rater]) -> Iterator[Request]:
    readers, pairs = setting.cases.with_role("reader"), _aided_pairs(setting)
    for model in models:
        yield from mean_difference(setting, [(model, reader) for reader in readers], model.name)
    yield from mean_difference(setting, pairs, AVERAGE_AIDED)
    yield from differences(setting, pairs)
    for aided, unaided in pairs:
        yield from who_was_right(setting, aided, unaided, CHANGES)


def changed_calls(setting: Setting) -> list[Estimate]:
    """All readers' calls that aid turned, as shares of their paired reads. Patients stay the unit."""
    pairs = _aided_pairs(setting)
    reads = [np.flatnonzero(aided.given & unaided.given) for aided, unaided in pairs]
    if not sum(map(len, reads)):
        return []
    aided, unaided = (
        Rater(
            name,
            "vote",
            np.concatenate([pair[side].calls[rows] for pair, rows in zip(pairs, reads, strict=True)]),
        )
        for side, name in enumerate((AVERAGE_AIDED, AVERAGE_READER))
    )
    cases = replace(replace(setting.cases, raters=()).take(np.concatenate(reads)), raters=(aided, unaided))
    pooled = replace(setting, cases=cases)
    return [
        row.noting("all readers' paired reads")
        for row in pooled.answer(who_was_right(pooled, aided, unaided, CHANGES))
    ]


def with_margin(rows: list[Estimate], margin: float | None) -> list[Estimate]:
    """Non-inferiority to the average reader is read from the lower limit alone."""

    def judged(row: Estimate) -> Estimate:
        if (
            margin is None
            or row.versus != AVERAGE_READER
            or row.metric in (*CHANGES, "expected_cost")
            or not row.defined
        ):
            return row
        verdict = "non-inferior" if is_non_inferior(row, margin) else "non-inferiority not shown"
        return row.noting(f"{verdict} at a margin of {margin:g}")

    return [judged(row) for row in rows]


def is_non_inferior(difference: Estimate, margin: float) -> bool:
    return difference.conf_low > -margin
