"""Code the columns that group the cases: patients, units, cohorts, subgroups, characteristics and doctors."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_expit

from clineval.core.cases import (
    NO_CALL,
    NO_TRUTH,
    NOT_GIVEN,
    UNKNOWN_TRUTH,
    Factor,
    Flags,
    Floats,
    Ints,
    separate_blanks,
)
from clineval.core.errors import InputError
from clineval.core.labels import fold_text, format_count, natural_sort_key
from clineval.core.option_group import Names
from clineval.core.options import select_options
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.limits import MAX_LEVELS
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column
from clineval.results.doubts import Informs
from clineval.results.keys import name_doctor
from clineval.results.wording import (
    WITH_ARTICLE,
    quote,
    quote_column,
)

MISSING_LEVEL = "(missing)"
MIXED_LEVEL = "(mixed)"  # of a unit whose rows have different levels
RECORDED = "recorded"  # the level of those who have a measurement

_MEASUREMENT_OPTIONS = select_options(lambda traits: traits.names is Names.MEASUREMENT)
_MAX_GRADES = 10  # a numeric characteristic with no more values than this is a grade or a stage
_FEW_LEVELS = 4  # so many are allowed however small the study
_MAX_LEVELS_PER_PATIENT = 0.8
_COHORT_RANKS = {"development": -2, "train": -2, "training": -2, "internal": -1}  # these come first
_NO_PATIENT_ID = frozenset({"unknown", "missing", "none", "null", "n.a.", "-", "--", "?"})


@dataclass(frozen=True, eq=False)
class RowGroups:
    """A partition of rows, such as slides into patients. Its methods reduce the rows of each group."""

    group_of_row: Ints  # the group of each row
    first_rows: Ints  # the first row of each group
    noun: str = "patient"  # or, quoted, the column that makes the groups

    def __len__(self) -> int:
        return len(self.first_rows)

    def _sum(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.group_of_row, values, len(self)).astype(np.float64)

    def any(self, mask: Flags) -> Flags:
        """Return a mask of the groups that have a masked row."""
        return self._sum(mask) > 0

    def max(self, codes: Ints) -> Ints:
        """Return each group's highest code."""
        highest = codes[self.first_rows]
        np.maximum.at(highest, self.group_of_row, codes)
        return highest

    def mean(self, values: Floats) -> Floats:
        """Return each group's mean over the rows that have a value; NaN where none has."""
        has_value = ~np.isnan(values)
        counts = self._sum(has_value)
        return self._sum(np.where(has_value, values, 0)) / np.where(counts, counts, np.nan)

    def mean_log_odds(self, log_odds: Floats) -> Floats:
        """Return the log odds of each group's mean probabilities, given rows by classes.

        The sums are made in logs, since the probabilities may be too near 0 or 1 to give their log odds.
        """
        has_value = ~np.isnan(log_odds[:, 0])

        def sum_in_logs(values: Floats) -> Floats:
            totals = np.full((len(self), log_odds.shape[1]), -np.inf)
            np.logaddexp.at(totals, self.group_of_row[has_value], log_expit(values))
            return totals

        log_positive = sum_in_logs(log_odds[has_value])
        log_negative = sum_in_logs(-log_odds[has_value])
        with np.errstate(invalid="ignore"):
            return log_positive - log_negative

    def flag_mixed(self, codes: Ints, among: Flags | bool = True) -> Flags:
        """Return a mask of the groups in which a row `among` these has another code than the highest."""
        return self.any(among & (codes != self.max(codes)[self.group_of_row]))

    def vote(self, calls: Ints) -> tuple[Ints, Flags]:
        """Return each group's commonest call, and a mask of the groups with a tie, which is no call."""
        has_call = calls >= 0
        n_codes = max(calls.max(), 0) + 1
        pairs, votes = np.unique(self.group_of_row[has_call] * n_codes + calls[has_call], return_counts=True)
        group, call = np.divmod(pairs, n_codes)
        most_votes = np.zeros(len(self), dtype=np.int64)
        np.maximum.at(most_votes, group, votes)
        wins = votes == most_votes[group]
        is_tied = np.bincount(group[wins], minlength=len(self)) > 1
        winners = np.where(self.any(calls != NOT_GIVEN), NO_CALL, NOT_GIVEN)
        winners[group[wins]] = call[wins]
        return np.where(is_tied, NO_CALL, winners), is_tied

    def combine_factor(self, name: str, factor: Factor, log: Log) -> Factor:
        """Return the factor with one level for each group: `MIXED_LEVEL` if its rows differ, blanks apart."""
        levels = [level for level in factor.levels if level != MISSING_LEVEL]
        row_codes = np.where(factor.codes < len(levels), factor.codes, BLANK)
        codes = self.max(row_codes)
        is_mixed = self.flag_mixed(row_codes, row_codes >= 0)
        if is_mixed.any():
            column = quote_column(name)
            count = self.format_count(is_mixed)
            log.note(
                Informs.NOTE,
                f"{column} differs between the rows of {count}, shown as {MIXED_LEVEL}.",
                in_print=f"{column} varied within {count}, shown as {MIXED_LEVEL}.",
            )
            codes[is_mixed] = len(levels)
            levels.append(MIXED_LEVEL)
        return _build_factor(levels, codes, None if factor.numbers is None else self.mean(factor.numbers))

    def format_count(self, mask: Flags) -> str:
        """Return the number of masked groups for a note, as in "3 patients"."""
        if self.noun == "patient":
            return format_count(int(mask.sum()), "patient")
        return f"{format_count(int(mask.sum()), 'value')} of {self.noun}"


def group_rows(*keys: Ints, noun: str = "patient") -> RowGroups:
    """Group the rows that agree in all the keys, in the order of each group's first row."""
    group_of_row = pd.Series(keys[0]).groupby(list(keys), sort=False).ngroup().to_numpy()
    return RowGroups(group_of_row, np.unique(group_of_row, return_index=True)[1], noun)


def code_patients(identifiers: Labels, log: Log) -> Ints:
    """Return a code for each row's patient. A row without an identifier is a patient of its own."""
    is_placeholder = identifiers.mask_cells([text.lower() in _NO_PATIENT_ID for text in identifiers.texts])
    is_blank = (identifiers.codes < 0) | is_placeholder
    if n_blank := int(is_blank.sum()):
        log.note(
            Informs.WARNING,
            f"No patient identifier: {format_count(n_blank, log.entry)}, each taken to be a patient of its "
            "own.",
            in_print=f"{format_count(n_blank, '$record')} had no patient identifier, and each was taken "
            "to be a patient of its own.",
        )
    return np.where(is_blank, len(identifiers.texts) + np.cumsum(is_blank) - 1, identifiers.codes)


def code_units(column: Column) -> Ints:
    """Return a code for each row's unit. A row without a value is a unit of its own."""
    return separate_blanks(column.to_levels().codes)


def check_units(column: Column, patients: Ints) -> None:
    """Refuse a unit whose rows are of different patients."""
    units = group_rows(code_units(column))
    is_mixed = units.flag_mixed(patients)[units.group_of_row]
    refuse_cells(column, is_mixed, "puts different patients into one unit. A unit is of one patient.")


def group_by_unit(
    unit_codes: Ints, column: str | None, truth: Ints, cohort: Factor | None, log: Log
) -> tuple[RowGroups, Ints]:
    """Return one group for each unit and diagnosis within a cohort, and the diagnosis of each group.

    A row without a diagnosis takes that of its unit, if the unit has exactly one. `column` is the name of the
    unit's column, or None if the units are patients.
    """
    noun = "patient" if column is None else quote("column", column)
    keys = [unit_codes] if cohort is None else [unit_codes, cohort.codes]
    units = group_rows(*keys, noun=noun)
    if n_added := len(units) - len(np.unique(unit_codes)):
        subject = "A patient" if column is None else quote("column", column, pattern=WITH_ARTICLE)
        log.note(
            Informs.WARNING,
            f"{subject} in several cohorts is scored once in each, which adds "
            f"{format_count(n_added, '$case')}.",
            in_print=True,
        )
    unit_truth = units.max(truth)[units.group_of_row]
    has_several = units.flag_mixed(truth, truth >= 0)
    inherits = (truth < 0) & (unit_truth >= 0) & ~has_several[units.group_of_row]
    if n_inheriting := int(inherits.sum()):
        log.note(
            Informs.NOTE,
            f"Given the one diagnosis of their {noun}: {format_count(n_inheriting, 'row')} without one.",
            in_print=f"{format_count(n_inheriting, '$record')} without a reference diagnosis took that of "
            f"their {noun}.",
        )
    if has_several.any():
        log.note(
            Informs.WARNING,
            f"More than one reference diagnosis: {units.format_count(has_several)}. Each is scored "
            "once for each diagnosis, from the $cases that have it, and is still resampled as one person.",
            in_print=True,
        )
    # "Unknown" says more than a blank, so a blank takes it from any other row of its unit.
    is_unknown = units.any(truth == UNKNOWN_TRUTH)[units.group_of_row]
    truth = np.where((truth == NO_TRUTH) & is_unknown, UNKNOWN_TRUTH, truth)
    truth = np.where(inherits, unit_truth, truth)
    groups = group_rows(units.group_of_row, truth, noun=noun)
    return groups, truth[groups.first_rows]


def code_factor(column: Column, private: Collection[str], n_patients: int, log: Log) -> Factor:
    """Code a column for the option that asked for it, such as `cohort`, `by` or `characteristics`.

    `private` holds the names of the columns of identifiers, which are refused.
    """
    n_levels = len(column.to_levels().texts)
    refusal = f'Column "{column.name}" cannot be used for {column.option}:'
    if column.name in private:
        raise InputError(column.make_problem(f"{refusal} it identifies cases, patients or readers."))
    is_too_fine = n_levels > MAX_LEVELS or n_levels > max(_FEW_LEVELS, _MAX_LEVELS_PER_PATIENT * n_patients)
    may_be_measurement = column.option in _MEASUREMENT_OPTIONS
    if may_be_measurement and (n_levels > _MAX_GRADES or is_too_fine) and _is_numeric(column):
        numbers = column.to_amounts()
        refuse_cells(column, np.isinf(numbers), "must hold finite numbers.")
        return _build_factor([RECORDED], np.where(np.isnan(numbers), BLANK, 0), numbers)
    if is_too_fine:
        message = (
            f"{refusal} it has {n_levels:,} different values for {format_count(n_patients, 'patient')}, "
            f"which are too many for groups. Merge them into a few (at most {MAX_LEVELS}). A measurement "
            "such as age can go in characteristics, if every cell is a number or blank."
        )
        raise InputError(column.make_problem(message))
    ranks = {fold_text(level): rank for rank, level in enumerate(column.categories)}
    if not ranks and column.option == "cohort":
        ranks = _COHORT_RANKS
    return build_sorted_factor(column.to_levels(log), ranks)


def _is_numeric(column: Column) -> bool:
    try:
        column.to_numbers()
    except InputError:
        return False
    return True


def build_sorted_factor(labels: Labels, ranks: Mapping[str, int]) -> Factor:
    """Return a factor whose levels are sorted by their rank, which is 0 if not given, and then by name."""
    levels = sorted(labels.texts, key=lambda text: (ranks.get(fold_text(text), 0), natural_sort_key(text)))
    return _build_factor(levels, labels.recode([levels.index(text) for text in labels.texts]))


def _build_factor(levels: list[str], codes: Ints, numbers: Floats | None = None) -> Factor:
    """Return a factor in which negative codes, if there are any, become a last level, `MISSING_LEVEL`."""
    if (codes < 0).any():
        return Factor((*levels, MISSING_LEVEL), np.where(codes < 0, len(levels), codes), numbers)
    return Factor(tuple(levels), codes, numbers)


def read_doctors(column: Column, log: Log) -> Factor:
    """Return each row's doctor, who decided whether the case got a reference diagnosis."""
    names, codes = column.to_levels(log)
    return _build_factor(list(names), codes)


def number_doctors(doctors: Factor, truth: Ints, log: Log) -> tuple[Ints, dict[str, str]]:
    """Return the index of each case's doctor (-1 for none), and each doctor's real name by the public one.

    Doctor 1 referred the largest share of cases, so that the order gives no name away.
    """
    is_doctor = np.array([name not in (MISSING_LEVEL, MIXED_LEVEL) for name in doctors.levels])
    has_doctor = is_doctor[doctors.codes]
    n_seen = np.bincount(doctors.codes, has_doctor, len(is_doctor))
    n_referred = np.bincount(doctors.codes, has_doctor & (truth != NO_TRUTH), len(is_doctor))
    if n_referred.sum() == n_seen.sum():
        raise InputError(
            "referred_by needs the cases that were not referred too, each with its doctor, the model's "
            "result and a blank reference diagnosis. Every case with a doctor has a diagnosis.",
            option="referred_by",
        )
    if not has_doctor.all():
        log.note(
            Informs.WARNING,
            f"No single doctor is named for {format_count(int((~has_doctor).sum()), '$case')}, which the "
            "comparison with the doctors leaves out.",
            in_print=True,
        )
    order = sorted(
        np.flatnonzero(n_seen),
        key=lambda code: (-n_referred[code] / n_seen[code], -n_seen[code], doctors.levels[code]),
    )
    indices = np.full(len(is_doctor), -1)
    indices[order] = np.arange(len(order))
    names = {name_doctor(index): doctors.levels[code] for index, code in enumerate(order)}
    return indices[doctors.codes], names
