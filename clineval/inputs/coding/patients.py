"""Who the patients are, and how their cases are combined into one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_expit

from clineval.inputs.cases import NO_CALL, NO_TRUTH, NOT_GIVEN, Factor, Flags, Floats, Ints, separate_blanks
from clineval.inputs.coding.factors import MISSING_LEVEL, with_missing
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import Labels
from clineval.labels import counted
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes

MIXED_LEVEL = "(mixed)"
_NOBODY = frozenset({"unknown", "missing", "none", "null", "n.a.", "-", "--", "?"})


def patient_codes(found: Labels, log: Log) -> Ints:
    blank = (found.codes < 0) | found.among([text.lower() in _NOBODY for text in found.texts])
    if blank.any():
        log.note(
            Informs.WARNING,
            f"No patient identifier: {counted(int(blank.sum()), log.entry)}, "
            "each taken to be a patient of its own.",
            in_print=f"{counted(int(blank.sum()), 'record')} had no patient identifier, and each was taken "
            "to be a patient of its own.",
        )
    return np.where(blank, len(found.texts) + np.cumsum(blank) - 1, found.codes)


@dataclass(frozen=True, eq=False)
class Groups:
    """The cases that are scored as one."""

    of_case: Ints
    first: Ints  # the first case of each group
    noun: str = "patient"  # or, quoted, the column that makes the groups

    def _sums(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.of_case, values, len(self.first)).astype(np.float64)

    def counted(self, flagged: Flags) -> str:
        if self.noun == "patient":
            return counted(int(flagged.sum()), "patient")
        return f"{counted(int(flagged.sum()), 'value')} of {self.noun}"

    def any(self, flagged: Flags) -> Flags:
        return self._sums(flagged) > 0

    def means(self, values: Floats) -> Floats:
        """Over the cases that have a value; NaN where none has."""
        present = ~np.isnan(values)
        counts = self._sums(present)
        return self._sums(np.where(present, values, 0)) / np.where(counts, counts, np.nan)

    def mean_log_odds(self, log_odds: Floats) -> Floats:
        """Of the mean probabilities, which may be too near 0 or 1 to give them."""
        sides = np.full((2, len(self.first), log_odds.shape[1]), -np.inf)
        present = ~np.isnan(log_odds[:, 0])
        for side, sign in zip(sides, (1, -1), strict=True):
            np.logaddexp.at(side, self.of_case[present], log_expit(sign * log_odds[present]))
        with np.errstate(invalid="ignore"):
            return np.asarray(sides[0] - sides[1])

    def highest(self, codes: Ints) -> Ints:
        highest = codes[self.first]
        np.maximum.at(highest, self.of_case, codes)
        return highest

    def differ(self, codes: Ints, among: Flags | bool = True) -> Flags:
        """Flag the groups in which one of these cases has another code than the group's highest."""
        return self.any(among & (codes != self.highest(codes)[self.of_case]))

    def commonest(self, calls: Ints) -> tuple[Ints, Flags]:
        """The commonest call, and where there was a tie, which is no call."""
        made, size = calls >= 0, max(calls.max(), 0) + 1
        pairs, votes = np.unique(self.of_case[made] * size + calls[made], return_counts=True)
        group, call = np.divmod(pairs, size)
        most = np.zeros(len(self.first), dtype=np.int64)
        np.maximum.at(most, group, votes)
        wins = votes == most[group]
        tied = np.bincount(group[wins], minlength=len(most)) > 1
        result = np.where(self.any(calls != NOT_GIVEN), NO_CALL, NOT_GIVEN)
        result[group[wins]] = call[wins]
        return np.where(tied, NO_CALL, result), tied

    def factor(self, name: str, factor: Factor, log: Log) -> Factor:
        levels = [level for level in factor.levels if level != MISSING_LEVEL]
        codes = np.where(factor.codes < len(levels), factor.codes, -1)
        highest, mixed = self.highest(codes), self.differ(codes, codes >= 0)
        if mixed.any():
            log.note(
                Informs.NOTE,
                f"{quotes('column', [name])} differs between the rows of {self.counted(mixed)}, shown as "
                f"{MIXED_LEVEL}.",
                in_print=f"{quotes('column', [name])} varied within {self.counted(mixed)}, shown as "
                f"{MIXED_LEVEL}.",
            )
            highest[mixed] = len(levels)
            levels.append(MIXED_LEVEL)
        return with_missing(levels, highest, None if factor.numbers is None else self.means(factor.numbers))


def group_by(*keys: Ints, noun: str = "patient") -> Groups:
    """Group the cases that agree in all the keys, in the order of each group's first case."""
    of_case = pd.Series(keys[0]).groupby(list(keys), sort=False).ngroup().to_numpy()
    return Groups(of_case, np.unique(of_case, return_index=True)[1], noun)


def number_units(column: Column) -> Ints:
    """Return a code for each row's unit. A row without a value is a unit of its own."""
    return separate_blanks(column.distinct().codes)


def check_units(column: Column, patient: Ints) -> None:
    """Refuse a unit whose rows are of different patients."""
    units = group_by(number_units(column))
    torn = units.differ(patient)[units.of_case]
    refuse_cells(column, torn, "puts different patients into one unit. A unit is of one patient.")


def by_unit(unit: Ints, noun: str, truth: Ints, cohort: Factor | None, log: Log) -> tuple[Groups, Ints]:
    """One group for each unit and diagnosis, within a cohort; and the diagnosis of each group."""
    people = group_by(unit, noun=noun) if cohort is None else group_by(unit, cohort.codes, noun=noun)
    if twice := len(people.first) - len(np.unique(unit)):
        log.note(
            Informs.WARNING,
            f"A {noun} in several cohorts is scored once in each, which adds {counted(twice, 'case')}.",
            in_print=True,
        )
    diagnosis = people.highest(truth)[people.of_case]
    several = people.differ(truth, truth >= 0)
    inherits = (truth < 0) & (diagnosis >= 0) & ~several[people.of_case]
    if inherits.any():
        log.note(
            Informs.NOTE,
            f"Given the one diagnosis of their {noun}: {counted(int(inherits.sum()), 'row')} without one.",
            in_print=f"{counted(int(inherits.sum()), 'record')} without a reference diagnosis took that of "
            f"their {noun}.",
        )
    if several.any():
        log.note(
            Informs.WARNING,
            f"More than one reference diagnosis: {people.counted(several)}. Each is scored "
            "once for each diagnosis, from the cases that have it, and is still resampled as one person.",
            in_print=True,
        )
    lowest = -people.highest(-truth)[people.of_case]  # "unknown" says more than a blank
    truth = np.where(inherits, diagnosis, np.where(truth == NO_TRUTH, np.minimum(lowest, NO_TRUTH), truth))
    groups = group_by(people.of_case, truth, noun=noun)
    return groups, truth[groups.first]
