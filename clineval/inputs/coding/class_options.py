"""Match the options that name classes, such as class mixes and costs, to the classes of the study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clineval.core.cases import Cases, Flags, Floats
from clineval.core.errors import InputError, Problem, suggest_nearest
from clineval.core.labels import find_label, format_quoted, normalise_label, resolve_label
from clineval.inputs.coding.label_resolver import NO_CALL_KEYS, LabelResolver
from clineval.inputs.log import Log
from clineval.inputs.tables.matrix import read_labelled_matrix
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.wording import (
    mark_number,
    quote_list,
)

_SUM_TOLERANCE = 1e-9
_ROUNDED_SUMS = (0.98, 1.02)  # the range in which the sum of rounded shares may fall


@dataclass(frozen=True, eq=False)
class ClassOptions:
    """A reader of such options, which returns each as an array in the order of the study's classes."""

    cases: Cases
    resolver: LabelResolver
    log: Log

    def read_referred_for(self, labels: Sequence[str]) -> Flags:
        """Return a mask of the classes that `referred_for` names."""
        classes = self.cases.classes
        names = [resolve_label("class", label, classes) for label in self.resolver.resolve_option(labels)]
        return np.isin(classes, names)

    def read_target_mix(self, mix: str | Mapping[str, float], cohort: str | None) -> Floats | str:
        """Return each class's share in `target_mix`, or the level of the column `cohort` that it names."""
        if isinstance(mix, str):
            levels = self.cases.factors[cohort].levels if cohort else ()
            index = find_label(mix, levels)
            if index is None:
                hint = f"The cohorts are {format_quoted(levels)}." if levels else "No cohort column is named."
                raise InputError(
                    f'target_mix must be CLASS=SHARE or the name of a cohort, got "{mix}". {hint}'
                )
            return levels[index]
        shares, is_named = self._read_shares("target_mix", mix)
        has_cases = self.cases.class_sizes > 0
        if empty := self.cases.select_classes((shares > 0) & ~has_cases):
            raise InputError(
                f"target_mix gives a share to {format_quoted(empty)}, but the study has no such case, so "
                "nothing is known of how they would be called. Leave it out, or merge it with rename."
            )
        if left_out := self.cases.select_classes(has_cases & ~is_named):
            self.log.note(
                Informs.WARNING,
                f"target_mix leaves out {quote_list('label', left_out)}, whose share is taken to be 0.",
                in_print=f"The target mix has no {quote_list('label', left_out)}.",
            )
        return shares

    def read_training_mix(self, mix: str | Mapping[str, float], headers: Sequence[str]) -> Floats:
        """Return each class's share in `training_mix`, which is "balanced" if it is text.

        `headers` are the labels of the probability columns, before any merge.
        """
        outputs = [rater.probabilities.outputs for rater in self.cases.raters if rater.probabilities]
        if not outputs:
            raise InputError(
                "training_mix needs a model's probabilities. Name them with the probabilities option."
            )
        is_output = np.logical_or.reduce(outputs)
        if isinstance(mix, str):
            # Three balanced classes that are merged into one had three shares in training.
            distinct_headers = {normalise_label(header): header for header in headers}.values()
            n_headers = Counter(normalise_label(self.resolver.rename(header)) for header in distinct_headers)
            weights = is_output * np.array(
                [max(1, n_headers[normalise_label(name)]) for name in self.cases.classes]
            )
            return np.asarray(weights / weights.sum())
        shares, _ = self._read_shares("training_mix", mix)
        if lacking := self.cases.select_classes(is_output & (shares == 0)):
            raise InputError(
                "training_mix must give a share above 0 to each class that a model outputs. "
                f"It lacks {format_quoted(lacking)}."
            )
        return shares

    def read_costs(self, table: Table) -> Floats:
        """Return the costs as truth by call, with a last column for no call, which is NaN if not given."""
        matrix = read_labelled_matrix(table, "The matrix of costs", False, self.log)
        n_classes = len(self.cases.classes)
        truths = self._find_classes(matrix.down)
        calls = self._find_classes(matrix.across)
        for column, label in enumerate(matrix.across):
            is_no_call = normalise_label(label) in NO_CALL_KEYS or self.resolver.is_abstention(label)
            if calls[column] is None and is_no_call:
                calls[column] = n_classes
        costs = np.full((n_classes, n_classes + 1), np.nan)
        for (row, column), cost in np.ndenumerate(matrix.cells):
            truth, call = truths[row], calls[column]
            if truth is None or call is None:
                continue
            row_number = int(table.rows[row])
            cell = f'calling "{matrix.down[row]}" "{matrix.across[column]}"'
            if not np.isfinite(cost):
                message = (
                    f"The matrix of costs has no number for {cell} (row {row_number}). Write 0 if it is free."
                )
                raise InputError(message, column=matrix.across[column], rows=[row_number])
            if not np.isnan(costs[truth, call]) and costs[truth, call] != cost:
                message = (
                    f"The cost of {cell} is {cost:g}, but {costs[truth, call]:g} for a class that rename "
                    "merges with it. Give the merged class one row and one column."
                )
                raise InputError(message, column=matrix.across[column], rows=[row_number])
            costs[truth, call] = cost
        for side, indices in (("row", truths), ("column", calls)):
            if lacking := [name for index, name in enumerate(self.cases.classes) if index not in indices]:
                message = (
                    f"The matrix of costs has no {side} for {format_quoted(lacking)}. Every class needs one."
                )
                self.log.problems.append(Problem(message))
        matches = zip(matrix.down + matrix.across, truths + calls, strict=True)
        if unused := [label for label, index in matches if index is None]:
            self.log.note(
                Informs.NOTE,
                f"The costs of {quote_list('label', dict.fromkeys(unused))} are not used: the study has no "
                "such class.",
            )
        return costs

    def _find_classes(self, labels: Sequence[str]) -> list[int | None]:
        """Return the index of each label's class, or None if it names no class."""
        return [find_label(label, self.cases.classes) for label in self.resolver.resolve_option(labels)]

    def _read_shares(self, option: str, mix: Mapping[str, float]) -> tuple[Floats, Flags]:
        """Return shares that sum to 1, and a mask of the classes that the mix names."""
        classes = self.cases.classes
        indices = self._find_classes(list(mix))
        messages = [
            f'{option} names "{label}", which is no class of this study.{suggest_nearest(label, classes)}'
            for label, index in zip(mix, indices, strict=True)
            if index is None
        ]
        if messages:
            raise InputError(*messages)
        shares = np.bincount(np.array(indices, dtype=int), list(mix.values()), len(classes))
        is_named = np.isin(np.arange(len(classes)), np.array(indices))
        total = shares.sum()
        if total <= 0:
            raise InputError(f"{option} must give some class a share above 0.")
        if abs(total - 1) > _SUM_TOLERANCE:
            note = f"The values of {option} sum to {total:g}, and were divided by that to give shares."
            # Shares that miss 1 by much suggest a forgotten class; percentages and counts do not.
            low, high = _ROUNDED_SUMS
            if total < low or (total > high and shares.max() < 1):
                marked_total = mark_number(f"{total:g}")
                in_print = f"The stated shares of a class mix summed to {marked_total}, and were rescaled."
                self.log.note(Informs.WARNING, note, in_print=in_print)
            else:
                self.log.note(Informs.NOTE, note)
        return shares / total, is_named
