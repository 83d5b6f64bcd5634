"""Fill in the outputs that a model lacks so that they go against a pass mark."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clineval.core.cases import NO_CALL, NO_TRUTH, Cases, Confidence, Flags, Ints, Rater
from clineval.core.labels import normalise_label
from clineval.engine.cohorts import rows_of
from clineval.engine.raters import changed, each_run
from clineval.results.estimates import Key
from clineval.results.keys import AVERAGE_READER, MAJORITY, Level


class Gaps(NamedTuple):
    """Which of a model's missing outputs to look for."""

    absent: bool  # cases that it never had
    blank: bool  # cases that it had, and left without an answer or without scores
    min_confidence: float | None  # an abstention under this is a rule, and no blank
    runs_have_own_tests: bool  # each run split the cases anew, so it rightly lacks some


def is_a_fold(run: Level | None) -> bool:
    """Whether the run is of a cross-validation, and so was meant to score only some of the cases."""
    return run is not None and (run.column == "fold" or run.value == "pooled" or ", fold " in run.value)


def _find_gaps(run: Rater, model: Rater, rows: Flags, gaps: Gaps) -> Flags:
    """Flag the cases among `rows` that are such gaps in this run of the model."""
    lacking = np.zeros(len(rows), dtype=bool)
    if gaps.absent and ((run.given & rows).any() or not (model.given & rows).any()):
        lacking |= ~(model.given if gaps.runs_have_own_tests or is_a_fold(run.run) else run.given)
    if gaps.blank and run.makes_calls:
        lacking |= (run.calls == NO_CALL) & ~(run.top_scores < (gaps.min_confidence or -np.inf))
    if gaps.blank and (run.probabilities is not None or run.confidence is not None):
        lacking |= run.given & np.isnan(run.top_scores)
    return lacking & rows


def count_gaps(model: Rater, rows: Flags, gaps: Gaps) -> int:
    """Count the cases among `rows` for which any run of the model lacks its output."""
    return int(np.any([_find_gaps(run, model, rows, gaps) for run in each_run(model)], axis=0).sum())


def _answer_surely(run: Rater, rows: Flags, answers: Ints) -> Rater:
    """Return the run with these answers in these rows, at full confidence. A stated call stands."""
    calls = np.where(rows & (run.calls < 0), answers if run.makes_calls else NO_CALL, run.calls)
    held, confidence = run.probabilities, run.confidence
    if held is not None and rows.any():
        low, high = (np.nanmin(held.values), np.nanmax(held.values)) if held.are_scores else (0.0, 1.0)
        sure = np.where(answers[:, None] == np.arange(held.values.shape[1]), high, low)
        held = replace(held, values=np.where(rows[:, None], sure, held.values), log_odds=None)
    if confidence is not None:
        confidence = Confidence(
            np.where(rows, calls, confidence.top_call), np.where(rows, 1.0, confidence.values)
        )
    return replace(run, calls=calls, probabilities=held, confidence=confidence)


def rival_model(cases: Cases, key: Key) -> Rater | None:
    """Return the model that the row's rater is compared with, if there is one."""
    return next((each for each in cases.select_raters("model") if each.name == key.versus), None)


def fill_outputs(cases: Cases, key: Key, gaps: Gaps) -> Cases:
    """Return the cases with each gap of the row's model made a confident error, and its rival's blanks right.

    For an answer rate, a gap is made no answer instead.
    """
    model, rival = cases.get_rater(key.rater), rival_model(cases, key)
    rows = rows_of(cases, key.group) & (cases.truth >= 0)
    first, second = np.argsort(-cases.class_sizes, kind="stable")[:2]
    if key.label in cases.classes and cases.classes.index(key.label) != first:
        first, second = cases.classes.index(key.label), first
    wrong = np.where(cases.truth == first, second, first)

    def make_wrong(run: Rater) -> Rater:
        lacking = _find_gaps(run, model, rows, gaps)
        if key.metric == "answer_rate":
            return replace(run, calls=np.where(lacking, np.maximum(run.calls, NO_CALL), run.calls))
        return _answer_surely(run, lacking, wrong)

    def make_right(run: Rater) -> Rater:
        return _answer_surely(run, _find_gaps(run, run, rows, gaps._replace(absent=False)), cases.truth)

    filled = {model: changed(model, make_wrong)}
    if rival is not None and key.metric != "answer_rate":
        filled[rival] = changed(rival, make_right)
    return replace(cases, raters=tuple(filled.get(each, each) for each in cases.raters))


def _replace_calls(run: Rater, labels: Flags, others: Ints | int) -> Rater:
    is_replaced = (run.calls >= 0) & labels[run.calls]
    return replace(run, calls=np.where(is_replaced, others, run.calls)) if is_replaced.any() else run


def blank_unclear_labels(cases: Cases, key: Key, declared: Collection[str]) -> Cases | None:
    """Return the cases with each label that may be no class taken as missing; None if the row has none.

    Such a label, like "pending" or "failed", is undeclared and stands only in the reference or only among the
    calls. Overall measures count the former as errors already. A rival's are taken to be right.
    """
    models, known = cases.select_raters("model"), set(map(normalise_label, declared))
    is_unclear = np.array([normalise_label(name) not in known for name in cases.classes])
    for held in filter(None, (model.probabilities for model in models)):
        is_unclear &= ~held.outputs
    called = [run.calls for model in models for run in each_run(model)]
    only_true = is_unclear & (cases.class_sizes > 0) & ~np.isin(np.arange(len(is_unclear)), called)
    only_true &= np.array([bool(key.label) and name != key.label for name in cases.classes])
    only_called = is_unclear & (cases.class_sizes == 0)
    truth = np.where((cases.truth >= 0) & only_true[cases.truth], NO_TRUTH, cases.truth)
    raters, is_changed = [], bool(only_true.any())
    for rater in cases.raters:
        is_in_panel = rater.role == "reader" and key.versus in (AVERAGE_READER, MAJORITY)
        is_concerned = is_in_panel or rater.name in (key.rater, key.versus)
        if is_concerned and any(only_called[run.calls[run.calls >= 0]].any() for run in each_run(rater)):
            others = NO_CALL if rater.name == key.rater else np.maximum(truth, NO_CALL)
            rater, is_changed = (
                changed(rater, partial(_replace_calls, labels=only_called, others=others)),
                True,
            )
        raters.append(rater)
    return replace(cases, truth=truth, raters=tuple(raters)) if is_changed else None
