"""Doubts about numbered classes: a code without a label, and columns that count from different starts."""

import re
from dataclasses import replace

import numpy as np

from clineval.errors import Answer, Problem
from clineval.inputs.cases import Cases, Floats, Rater
from clineval.inputs.layout.columns import Layout
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.labels import label_key, quoted
from clineval.options import Options

_NUMBER = re.compile(r"-?\d+")


def check_codes(layout: Layout, options: Options, log: Log) -> None:
    """A number that the list lacks would become a class. But labels for only a few numbers are no list."""
    explained = set(map(label_key, (*options.unknown, *options.abstain, *options.rename, *options.classes)))
    for column in {each.name: each.as_classes() for each in layout.label_columns}.values():
        if not column.codes:
            continue
        found, labels = column.distinct(), set(column.codes.values())
        lacking = [text for text in found.texts if _NUMBER.fullmatch(text) and text not in labels | explained]
        if lacking and len(lacking) <= len(labels):
            flagged = found.among([text in lacking for text in found.texts])
            message = (
                f"Column {column.locate(flagged)} holds {quoted(lacking)}, which its codes do not explain. "
                "Check that the list is this column's; or add the number to it, to unknown or to abstain."
            )
            log.problems.append(replace(column.problem(message, flagged), option="codes"))
    for rater in layout.raters:
        labels = {label for _, column in rater.scores for label in (column.as_classes().codes or {}).values()}
        lacking = [
            column.name
            for label, column in rater.scores
            if _NUMBER.fullmatch(label) and label not in labels | explained
        ]
        if lacking and any(label in labels for label, _ in rater.scores):
            message = (
                f"The codes do not say which class {quoted(lacking)} is for. Give every number its label."
            )
            log.problems.append(Problem(message, "codes"))


def _shift(truth: Floats, rater: Rater, numbers: Floats) -> int:
    """1 or -1 if the rater uses a number beyond the truth's, and would be right far more often if moved."""
    calls = np.where(rater.calls >= 0, numbers[rater.calls], np.nan)
    used = np.append(calls, numbers[rater.probabilities.outputs] if rater.probabilities else [])
    both = ~np.isnan(truth + calls)
    if both.sum() < 10:
        return 0
    for step, is_beyond in (
        (1, np.nanmin(used) < np.nanmin(truth)),
        (-1, np.nanmax(used) > np.nanmax(truth)),
    ):
        if is_beyond and (calls + step == truth)[both].mean() > 0.2 + max(0.2, (calls == truth)[both].mean()):
            return step
    return 0


def check_same_start(cases: Cases, layout: Layout, options: Options) -> None:
    """R counts classes from 1 and Python from 0. Stated classes are taken as meant."""
    are_stated = set(cases.classes) <= set(options.classes)
    if are_stated or layout.truth is None or not all(map(_NUMBER.fullmatch, cases.classes)):
        return
    numbers = np.array(cases.classes, dtype=float)
    truth = np.where(cases.truth >= 0, numbers[np.maximum(cases.truth, 0)], np.nan)
    shifts = {rater.name: _shift(truth, rater, numbers) for rater in cases.raters}
    if not (moved := [each for each in layout.raters if shifts[each.name]]):
        return
    step, truths = shifts[moved[0].name], np.unique(truth[~np.isnan(truth)]).astype(int).tolist()
    answers = [Answer("the numbers mean the same", {"classes": sorted(cases.classes, key=int)})]
    if set(shifts.values()) == {step}:
        codes = {layout.truth.name: [f"{number}={number - step}" for number in truths]}
        answers.insert(0, Answer("renumber the truth", {"codes": codes}))
    elif not any(each.scores for each in moved):
        columns = (
            options.reads if each.role != "model" and options.reads else each.choices[0].name
            for each in moved
        )
        codes = {name: [f"{number - step}={number}" for number in truths] for name in columns}
        answers.insert(0, Answer("renumber these calls", {"codes": codes}))
    raise question(
        f"The classes of {quoted(dict.fromkeys(each.private_name for each in moved))} seem to be numbered "
        "from another start than the truth's: moved by one, they would agree far more often.",
        "codes",
        *answers,
    )
