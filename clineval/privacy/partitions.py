"""Choose the parts of a cohort to withhold, so that subtraction gives no result of too few patients."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np

from clineval.core.cases import Cases, Flags, Ints
from clineval.engine.cohorts import doctors_of, levels_of, rows_of
from clineval.engine.raters import folds_of
from clineval.inputs.coding.grouping import MISSING_LEVEL, group_rows
from clineval.questions.participants.results import Characteristic
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.keys import DOCTORS, Group, Level

Parts = Mapping[Level, Flags]


class Hidden(NamedTuple):
    group: Group
    patients: int
    few: int  # for whose sake it is withheld: its own patients, or those whom subtraction would give
    rater: str = ""  # if only this rater's results are


def find_hidden(results: FinishedResults, cohort: Cohort, cases: Cases) -> tuple[list[Hidden], list[Hidden]]:
    """Return the groups of a cohort that may have no results, and the levels that may have no count."""
    least = results.options.min_patients
    entered = cases.take(rows_of(cases, cohort.group)) if cohort.name else cases
    scored = entered.take(entered.truth >= 0) if cohort.size.cases < len(entered) else entered
    # Doctors are compared on all their cases, with a diagnosis or not.
    compared = [
        each
        for each in cohort.doctors
        if results.estimates.get("referral_rate", DOCTORS, group=each, view="contraction")
    ]
    hidden = _Partitions(cohort, entered, least).of_doctors(compared)
    partitions = _Partitions(cohort, scored, least)
    uncounted: dict[Level, Hidden] = {}
    for column in (each.name for each in results.all_of(Characteristic) if each.group == cohort.group):
        if scored.factors[column].numbers is None:
            parts = levels_of(scored, column)
            parts.pop(Level(column, MISSING_LEVEL), None)  # a blank says nothing of a patient
            uncounted |= partitions.withhold(parts)
    return [*hidden, *partitions.of_subgroups(uncounted), *partitions.of_folds()], list(uncounted.values())


class _Partitions:
    def __init__(self, cohort: Cohort, cases: Cases, least: int) -> None:
        self._cohort, self._cases, self._least = cohort, cases, least
        self._subgroups: list[Ints] = []  # the known parts of each column so far

    def _count(self, rows: Flags) -> int:
        return int(np.count_nonzero(np.bincount(self._cases.patient[rows])))

    def _is_few(self, rows: Flags) -> bool:
        return 0 < self._count(rows) < self._least

    def _hide(self, level: Level, rows: Flags, few: Flags, rater: str = "") -> Hidden:
        return Hidden(Group(self._cohort.group.cohort, level), self._count(rows), self._count(few), rater)

    def withhold(self, parts: Parts, already: Collection[Level] = (), rater: str = "") -> dict[Level, Hidden]:
        """Withhold the small parts, and then the next smallest until the withheld have enough patients."""
        hidden, withheld = np.zeros(len(self._cases), dtype=bool), {}
        for level in sorted(parts, key=lambda level: (level not in already, self._count(parts[level]))):
            rows = parts[level]
            if level in already or self._is_few(rows):
                withheld[level] = self._hide(level, rows, rows, rater)
            elif self._is_few(hidden) and rows.any():
                withheld[level] = self._hide(level, rows, hidden, rater)
            else:
                continue
            hidden = hidden | rows
        return withheld

    def of_subgroups(self, uncounted: Mapping[Level, Hidden]) -> Iterator[Hidden]:
        """A level without a count has no results either, since those would give its size."""
        for column in self._cohort.subgroups:
            parts = levels_of(self._cases, column)
            withheld = self.withhold(parts, uncounted)
            self._keep_apart(parts, withheld)
            self._subgroups.append(_known_parts(parts, withheld))
            yield from (uncounted.get(level, each) for level, each in withheld.items())
            for rater in (each for each in self._cases.raters if not each.given.all()):
                own = {level: rows & rater.given for level, rows in parts.items()}
                found = self.withhold(own, withheld, rater.name)
                yield from (each for level, each in found.items() if level not in withheld)

    def _keep_apart(self, parts: Parts, withheld: dict[Level, Hidden], rater: str = "") -> None:
        """Withhold more of the parts, until no column of subgroups differs from them by a few patients."""
        while shown := [level for level in parts if level not in withheld]:
            own = _known_parts(parts, withheld)
            pairs = [pair for other in self._subgroups for pair in ((own, other), (other, own))]
            differences = chain(*starmap(_differences, pairs), _remainders([*self._subgroups, own]))
            if (few := next(filter(self._is_few, differences), None)) is None:
                return
            touched = [level for level in shown if (parts[level] & few).any()]
            level = min(touched or shown, key=lambda level: self._count(parts[level]))
            withheld[level] = self._hide(level, parts[level], few, rater)

    def of_doctors(self, compared: Collection[Group]) -> Iterator[Hidden]:
        """Withhold every compared doctor, if they leave only a few patients or one has only a few.

        The next smallest alone would not do, since the sum of all but the most lenient is published.
        """
        doctors = doctors_of(self._cases)
        shown = {group.subgroup: doctors[group.subgroup] for group in compared if group.subgroup}
        small = next(filter(self._is_few, shown.values()), None)
        few = ~np.any(list(shown.values()), axis=0) if small is None else small
        for level, rows in doctors.items():
            if self._is_few(rows):
                yield self._hide(level, rows, rows)
            elif level in shown and self._is_few(few):
                yield self._hide(level, rows, few)
        if small is not None:  # the sum may be theirs alone, or leave them alone
            yield Hidden(self._cohort.group, self._cohort.entered.patients, self._count(small), DOCTORS)

    def of_folds(self) -> Iterator[Hidden]:
        """Overlapping folds are runs. A run of all the cases is no smaller a group than the study."""
        for rater in self._cases.select_raters("model"):
            if folds := folds_of(rater):
                blank = Level("fold", MISSING_LEVEL)
                folds[blank] = rater.given & ~np.any(list(folds.values()), axis=0)
                found = self.withhold(folds, [blank], rater.name)
                self._keep_apart(folds, found, rater.name)
                yield from (each for level, each in found.items() if level != blank)
            runs = {run.run: run.given for run in rater.runs if run.run}
            if any(rows.sum() < rater.given.sum() for rows in runs.values()):
                yield from self.withhold(runs, rater=rater.name).values()


def _known_parts(parts: Parts, withheld: Collection[Level]) -> Ints:
    """Code each case by its part. The withheld parts are one, since subtraction gives their sum."""
    codes = [0 if level in withheld else code for code, level in enumerate(parts, 1)]
    return np.select(list(parts.values()), codes)


def _differences(coarse: Ints, fine: Ints) -> Iterator[Flags]:
    """For each part of one column, flag the cases by which it differs from the nearest sum of another's."""
    shared = np.zeros((fine.max() + 1, coarse.max() + 1), dtype=int)
    np.add.at(shared, (fine, coarse), 1)
    mostly_in = shared.argmax(axis=1)[fine]
    return ((coarse == code) != (mostly_in == code) for code in range(shared.shape[1]))


def _remainders(columns: list[Ints]) -> Iterator[Flags]:
    """Flag each set of cases that is left when the parts of three or more columns are added and subtracted.

    Eliminating the largest cells of the cross-table first leaves the sums that cover the fewest cases.
    """
    if len(columns) < 3:
        return
    from scipy.linalg import qr  # slow to import

    cells = group_rows(*columns)
    is_in = np.vstack([codes[cells.first_rows] == np.unique(codes)[:, None] for codes in columns]).astype(
        float
    )
    pivots = qr(is_in * np.bincount(cells.group_of_row), mode="r", pivoting=True)[1][
        : np.linalg.matrix_rank(is_in)
    ]
    for weights in np.linalg.pinv(is_in[:, pivots]) @ is_in:
        yield (np.abs(weights) > 1e-6)[cells.group_of_row]
