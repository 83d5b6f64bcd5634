"""Choose the parts of a cohort to withhold, so that subtraction gives no result of too few patients."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from clineval.core.cases import Cases, Flags, Ints, count_distinct
from clineval.engine.cohorts import flag_group, split_by_doctor, split_by_level
from clineval.engine.raters import split_by_fold
from clineval.inputs.coding.grouping import MISSING_LEVEL, group_rows
from clineval.questions.participants.results import Characteristic
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.keys import DOCTORS, Group, Level

Parts = Mapping[Level, Flags]  # the mask of the cases of each level

_ROUNDING_ERROR = 1e-6


class SmallGroup(NamedTuple):
    """A group whose results are withheld, for its own sake or for that of a smaller one."""

    group: Group
    patients: int
    protected_patients: int  # its own, or those whose results subtraction would give
    rater: str = ""  # if only this rater's results are withheld


def find_small_groups(
    results: FinishedResults, cohort: Cohort, cases: Cases
) -> tuple[list[SmallGroup], list[SmallGroup]]:
    """Return the groups of a cohort that may have no results, and the levels that may have no count."""
    min_patients = results.options.min_patients
    entered = cases.take(flag_group(cases, cohort.group)) if cohort.name else cases
    scored = entered.take(entered.truth >= 0) if cohort.size.cases < len(entered) else entered
    # Doctors are compared on all their cases, with a diagnosis or not.
    compared = [
        doctor
        for doctor in cohort.doctors
        if results.estimates.get("referral_rate", DOCTORS, group=doctor, view="contraction")
    ]
    groups = list(_Partitions(cohort, entered, min_patients).withhold_doctors(compared))
    partitions = _Partitions(cohort, scored, min_patients)
    uncounted: dict[Level, SmallGroup] = {}
    for characteristic in results.get_outputs(Characteristic):
        column = characteristic.name
        if characteristic.group == cohort.group and scored.factors[column].numbers is None:
            parts = split_by_level(scored, column)
            parts.pop(Level(column, MISSING_LEVEL), None)  # a blank says nothing of a patient
            uncounted |= partitions.withhold_smallest(parts)
    groups += partitions.withhold_subgroups(uncounted)
    groups += partitions.withhold_folds_and_runs()
    return groups, list(uncounted.values())


class _Partitions:
    """The ways in which one cohort's cases are divided. Later ones are checked against the subgroups."""

    def __init__(self, cohort: Cohort, cases: Cases, min_patients: int) -> None:
        self._cohort = cohort
        self._cases = cases
        self._min_patients = min_patients
        self._subgroup_codes: list[Ints] = []  # for each column so far, from `_code_known_parts`

    def _count_patients(self, mask: Flags) -> int:
        return count_distinct(self._cases.patient[mask])

    def _is_small(self, mask: Flags) -> bool:
        return 0 < self._count_patients(mask) < self._min_patients

    def _make_group(self, level: Level, mask: Flags, protected: Flags, rater: str = "") -> SmallGroup:
        group = Group(self._cohort.group.cohort, level)
        return SmallGroup(group, self._count_patients(mask), self._count_patients(protected), rater)

    def withhold_smallest(
        self, parts: Parts, already: Collection[Level] = (), rater: str = ""
    ) -> dict[Level, SmallGroup]:
        """Return the small parts, and then the next smallest until together they have enough patients.

        The levels that are `already` withheld come first, whatever their size.
        """
        hidden = np.zeros(len(self._cases), dtype=bool)
        withheld = {}
        for level in sorted(
            parts, key=lambda level: (level not in already, self._count_patients(parts[level]))
        ):
            mask = parts[level]
            if level in already or self._is_small(mask):
                withheld[level] = self._make_group(level, mask, mask, rater)
            elif self._is_small(hidden) and mask.any():
                withheld[level] = self._make_group(level, mask, hidden, rater)
            else:
                continue
            hidden = hidden | mask
        return withheld

    def withhold_subgroups(self, uncounted: Mapping[Level, SmallGroup]) -> Iterator[SmallGroup]:
        """Yield the subgroups to withhold. Those without a count are among them: results would give it."""
        for column in self._cohort.subgroups:
            parts = split_by_level(self._cases, column)
            withheld = self.withhold_smallest(parts, uncounted)
            self._withhold_overlaps(parts, withheld)
            self._subgroup_codes.append(_code_known_parts(parts, withheld))
            yield from (uncounted.get(level, small) for level, small in withheld.items())
            for rater in self._cases.raters:
                if not rater.given.all():
                    rater_parts = {level: mask & rater.given for level, mask in parts.items()}
                    for_rater = self.withhold_smallest(rater_parts, withheld, rater.name)
                    yield from (small for level, small in for_rater.items() if level not in withheld)

    def _withhold_overlaps(self, parts: Parts, withheld: dict[Level, SmallGroup], rater: str = "") -> None:
        """Add parts to `withheld`, until no column of subgroups differs from the rest by a few patients."""
        while shown := [level for level in parts if level not in withheld]:
            differences = self._mask_exposed_cases(_code_known_parts(parts, withheld))
            exposed = next(filter(self._is_small, differences), None)
            if exposed is None:
                return
            touched = [level for level in shown if (parts[level] & exposed).any()]
            level = min(touched or shown, key=lambda level: self._count_patients(parts[level]))
            withheld[level] = self._make_group(level, parts[level], exposed, rater)

    def _mask_exposed_cases(self, codes: Ints) -> Iterator[Flags]:
        """Yield each set of cases whose results follow from those of these parts and of the subgroups."""
        for other_codes in self._subgroup_codes:
            yield from _mask_differences(codes, other_codes)
            yield from _mask_differences(other_codes, codes)
        yield from _mask_remainders([*self._subgroup_codes, codes])

    def withhold_doctors(self, compared: Collection[Group]) -> Iterator[SmallGroup]:
        """Yield the doctors of few patients, and every compared one if they leave a few or one has a few.

        The next smallest alone would not do, since the sum of all but the most lenient is published.
        """
        doctors = split_by_doctor(self._cases)
        shown = {group.subgroup: doctors[group.subgroup] for group in compared if group.subgroup}
        small = next(filter(self._is_small, shown.values()), None)
        exposed = ~np.any(list(shown.values()), axis=0) if small is None else small
        for level, mask in doctors.items():
            if self._is_small(mask):
                yield self._make_group(level, mask, mask)
            elif level in shown and self._is_small(exposed):
                yield self._make_group(level, mask, exposed)
        if small is not None:  # the sum may be theirs alone, or leave them alone
            cohort = self._cohort
            yield SmallGroup(cohort.group, cohort.entered.patients, self._count_patients(small), DOCTORS)

    def withhold_folds_and_runs(self) -> Iterator[SmallGroup]:
        """Yield each model's folds and runs to withhold.

        Overlapping folds are runs. A run of all the cases is no smaller a group than the study.
        """
        for model in self._cases.select_raters("model"):
            if folds := split_by_fold(model):
                no_fold = Level("fold", MISSING_LEVEL)
                folds[no_fold] = model.given & ~np.any(list(folds.values()), axis=0)
                withheld = self.withhold_smallest(folds, [no_fold], model.name)
                self._withhold_overlaps(folds, withheld, model.name)
                yield from (small for level, small in withheld.items() if level != no_fold)
            runs = {run.run: run.given for run in model.runs if run.run}
            if any(mask.sum() < model.given.sum() for mask in runs.values()):
                yield from self.withhold_smallest(runs, rater=model.name).values()


def _code_known_parts(parts: Parts, withheld: Collection[Level]) -> Ints:
    """Code each case by its part. The withheld parts are one, since subtraction gives their sum."""
    codes = [0 if level in withheld else code for code, level in enumerate(parts, 1)]
    return np.select(list(parts.values()), codes)


def _mask_differences(coarse: Ints, fine: Ints) -> Iterator[Flags]:
    """For each part of one column, yield the cases by which it differs from the nearest sum of another's."""
    cross_table = np.zeros((fine.max() + 1, coarse.max() + 1), dtype=int)
    np.add.at(cross_table, (fine, coarse), 1)
    mostly_in = cross_table.argmax(axis=1)[fine]
    return ((coarse == code) != (mostly_in == code) for code in range(cross_table.shape[1]))


def _mask_remainders(columns: list[Ints]) -> Iterator[Flags]:
    """Yield each set of cases that is left when the parts of three or more columns are added and subtracted.

    Eliminating the largest cells of the cross-table first leaves the sums that cover the fewest cases.
    """
    if len(columns) < 3:
        return
    from scipy.linalg import qr  # slow to import

    cells = group_rows(*columns)
    masks = [codes[cells.first_rows] == np.unique(codes)[:, None] for codes in columns]
    membership = np.vstack(masks).astype(float)  # parts by cells
    _, order = qr(membership * np.bincount(cells.group_of_row), mode="r", pivoting=True)
    pivots = order[: np.linalg.matrix_rank(membership)]
    for weights in np.linalg.pinv(membership[:, pivots]) @ membership:
        yield (np.abs(weights) > _ROUNDING_ERROR)[cells.group_of_row]
