"""Options that speak of classes, held against the classes of the study: mixes and costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.cases import Cases, Flags, Floats
from clineval.inputs.coding.meanings import NO_CALL_KEYS, Meanings
from clineval.inputs.log import Log
from clineval.inputs.tables.matrix import labelled_matrix
from clineval.inputs.tables.table import Table
from clineval.labels import chosen_label, find_label, label_key, quoted
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes


@dataclass(frozen=True, eq=False)
class ClassOptions:
    cases: Cases
    meanings: Meanings
    log: Log

    def _places(self, labels: Sequence[str]) -> list[int | None]:
        return [find_label(label, self.cases.classes) for label in self.meanings.in_option(labels)]

    def _names(self, flagged: Flags) -> str:
        return quoted(self.cases.classes_where(flagged))

    def sought(self, labels: Sequence[str]) -> Flags:
        """The classes of `referred_for`."""
        classes = self.cases.classes
        names = [chosen_label("class", each, classes) for each in self.meanings.in_option(labels)]
        return np.isin(classes, names)

    def _shares(self, option: str, mix: Mapping[str, float]) -> tuple[Floats, Flags]:
        """Shares that sum to 1, and which classes were named."""
        classes = self.cases.classes
        places = self._places(list(mix))
        if unknown := [label for label, place in zip(mix, places, strict=True) if place is None]:
            text = '{} names "{}", which is no class of this study.{}'
            raise InputError(*(text.format(option, label, did_you_mean(label, classes)) for label in unknown))
        shares = np.bincount(np.array(places, dtype=int), list(mix.values()), len(classes))
        named = np.isin(np.arange(len(classes)), np.array(places))
        total = shares.sum()
        if total <= 0:
            raise InputError(f"{option} must give some class a share above 0.")
        if abs(total - 1) > 1e-9:
            # Shares that miss 1 by much suggest a forgotten class; percentages and counts do not.
            slip = total < 0.98 or (total > 1.02 and shares.max() < 1)
            self.log.note(
                Informs.WARNING if slip else Informs.NOTE,
                f"The values of {option} sum to {total:g}, and were divided by that to give shares.",
                in_print=slip and f"The stated shares of a class mix summed to {total:g}, and were rescaled.",
            )
        return shares / total, named

    def target_mix(self, mix: str | Mapping[str, float], cohort: str | None) -> Floats | str:
        if isinstance(mix, str):
            levels = self.cases.factors[cohort].levels if cohort else ()
            if (place := find_label(mix, levels)) is None:
                known = f"The cohorts are {quoted(levels)}." if levels else "No cohort column is named."
                raise InputError(
                    f'target_mix must be CLASS=SHARE or the name of a cohort, got "{mix}". {known}'
                )
            return levels[place]
        shares, named = self._shares("target_mix", mix)
        has_cases = self.cases.class_sizes > 0
        if (empty := (shares > 0) & ~has_cases).any():
            raise InputError(
                f"target_mix gives a share to {self._names(empty)}, but the study has no such case, so "
                "nothing is known of how they would be called. Leave it out, or merge it with rename."
            )
        if (left_out := has_cases & ~named).any():
            names = self.cases.classes_where(left_out)
            self.log.note(
                Informs.WARNING,
                f"target_mix leaves out {quotes('label', names)}, whose share is taken to be 0.",
                in_print=f"The target mix has no {quotes('label', names)}.",
            )
        return shares

    def training_mix(self, mix: str | Mapping[str, float], headers: Sequence[str]) -> Floats:
        """`headers` are the labels of the probability columns, before any merge."""
        held = [rater.probabilities.outputs for rater in self.cases.raters if rater.probabilities is not None]
        if not held:
            raise InputError(
                "training_mix needs a model's probabilities. Name them with the probabilities option."
            )
        outputs = np.logical_or.reduce(held)
        if isinstance(mix, str):
            # Three balanced classes that are merged into one had three shares in training.
            labels = {label_key(each): each for each in headers}.values()
            merged = [label_key(self.meanings.renamed(label)) for label in labels]
            parts = outputs * np.array([max(1, merged.count(label_key(name))) for name in self.cases.classes])
            return np.asarray(parts / parts.sum())
        shares, _ = self._shares("training_mix", mix)
        if (uncovered := outputs & (shares == 0)).any():
            raise InputError(
                "training_mix must give a share above 0 to each class that a model outputs. "
                f"It lacks {self._names(uncovered)}."
            )
        return shares

    def costs(self, table: Table) -> Floats:
        matrix = labelled_matrix(table, "The matrix of costs", False, self.log)
        size = len(self.cases.classes)
        down, across = self._places(matrix.down), self._places(matrix.across)
        for at, label in enumerate(matrix.across):
            is_no_call = label_key(label) in NO_CALL_KEYS or self.meanings.is_abstention(label)
            if across[at] is None and is_no_call:
                across[at] = size
        costs = np.full((size, size + 1), np.nan)
        for (row, column), cost in np.ndenumerate(matrix.cells):
            truth, call = down[row], across[column]
            if truth is None or call is None:
                continue
            cell = f'calling "{matrix.down[row]}" "{matrix.across[column]}"'
            where: dict[str, Any] = {"column": matrix.across[column], "rows": [table.rows[row]]}
            if not np.isfinite(cost):
                raise InputError(
                    f"The matrix of costs has no number for {cell} (row {table.rows[row]}). "
                    "Write 0 if it is free.",
                    **where,
                )
            if not np.isnan(costs[truth, call]) and costs[truth, call] != cost:
                raise InputError(
                    f"The cost of {cell} is {cost:g}, but {costs[truth, call]:g} for a class that rename "
                    "merges with it. Give the merged class one row and one column.",
                    **where,
                )
            costs[truth, call] = cost
        for side, places in (("row", down), ("column", across)):
            if lacking := [name for place, name in enumerate(self.cases.classes) if place not in places]:
                message = f"The matrix of costs has no {side} for {quoted(lacking)}. Every class needs one."
                self.log.problems.append(Problem(message))
        labelled = zip(matrix.down + matrix.across, down + across, strict=True)
        if unused := [label for label, place in labelled if place is None]:
            self.log.note(
                Informs.NOTE,
                f"The costs of {quotes('label', dict.fromkeys(unused))} are not used: the study has no such "
                "class.",
            )
        return costs
