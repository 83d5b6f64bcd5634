"""Cohorts, subgroups and characteristics: levels, or a measurement."""

from collections.abc import Collection, Mapping

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Factor, Floats, Ints
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.limits import MAX_LEVELS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import Labels
from clineval.labels import counted, fold, natural_order

MISSING_LEVEL = "(missing)"
RECORDED = "recorded"  # the level of those who have a measurement
_FEW = 10  # a numeric characteristic with no more values than this is a grade or a stage
_USUAL_COHORTS = {"development": -2, "train": -2, "training": -2, "internal": -1}  # these stand first


def _too_fine(found: Labels, n_people: int) -> bool:
    n_levels = len(found.texts)
    return n_levels > MAX_LEVELS or (n_levels > 4 and n_levels > 0.8 * n_people)


def _is_measurement(column: Column, found: Labels, n_people: int) -> bool:
    try:
        column.numbers()
    except InputError:
        return False
    return len(found.texts) > _FEW or _too_fine(found, n_people)


def to_factor(column: Column, private: Collection[str], n_people: int, log: Log) -> Factor:
    """Code a column for the option that asked for it: cohort, by or characteristics."""
    found, option = column.distinct(), column.option

    def refusal(reason: str) -> InputError:
        return InputError(column.problem(f'Column "{column.name}" cannot be used for {option}: {reason}'))

    if column.name in private:
        raise refusal("it identifies cases, patients or readers.")
    if option == "characteristics" and _is_measurement(column, found, n_people):
        numbers = column.amounts()
        refuse_cells(column, np.isinf(numbers), "must hold finite numbers.")
        return with_missing([RECORDED], np.where(np.isnan(numbers), -1, 0), numbers)
    if _too_fine(found, n_people):
        raise refusal(
            f"it has {len(found.texts):,} different values for {counted(n_people, 'patient')}, which "
            f"are too many for groups. Merge them into a few (at most {MAX_LEVELS}). A measurement such "
            "as age can go in characteristics, if every cell is a number or blank."
        )
    stated = {fold(level): place for place, level in enumerate(column.categories)}
    usual = _USUAL_COHORTS if option == "cohort" and not stated else {}
    return in_order(column.distinct(log), stated or usual)


def in_order(found: Labels, ranks: Mapping[str, int]) -> Factor:
    """Make a factor whose levels stand by their rank, which is 0 if not given, and then by name."""
    levels = sorted(found.texts, key=lambda text: (ranks.get(fold(text), 0), natural_order(text)))
    return with_missing(levels, found.recode([levels.index(text) for text in found.texts]))


def with_missing(levels: list[str], codes: Ints, numbers: Floats | None = None) -> Factor:
    if (codes < 0).any():
        return Factor((*levels, MISSING_LEVEL), np.where(codes < 0, len(levels), codes), numbers)
    return Factor(tuple(levels), codes, numbers)
