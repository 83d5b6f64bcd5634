"""Cohorts, subgroups and characteristics. Their levels are published, so no identifier may become one."""

import re
from collections.abc import Collection

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Factor, Floats, Ints
from clineval.inputs.column import Column, Labels
from clineval.inputs.labels import counted, fold, natural_order
from clineval.inputs.limits import MAX_LEVELS
from clineval.inputs.log import Log

MISSING_LEVEL = "(missing)"
_FEW = 10  # a numeric characteristic with no more values than this is a grade or a stage
_USUAL_COHORTS = {"development": -2, "train": -2, "training": -2, "internal": -1}  # these stand first
_IDENTIFIER = re.compile(
    r"(patient|participant|subject|case|slide|sample|specimen|accession|record|study)(id|no|nr|number)s?"
    r"|(patient|first|last|sur|full)?name|id|mrn|patient|case|slide|accession|dob"
)
_PERSON = re.compile(r"(reader|rater|observer|annotator|reviewer|doctor|\w+ologist)(id|name)?")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b"
    r"|\d\d?[- ][^\W\d]{3,9}\.?[- ](\d\d){1,2}\b|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)


def _bare_name(column: Column) -> str:
    return re.sub(r"[\W_]", "", fold(column.name))


def named_as_identifier(column: Column) -> bool:
    return bool(_IDENTIFIER.fullmatch(_bare_name(column)))


def _has_dates(found: Labels) -> bool:
    return any(_DATE.match(text) for text in found.texts[:MAX_LEVELS])


def _too_fine(found: Labels, n_people: int) -> bool:
    n_levels = len(found.texts)
    return n_levels > MAX_LEVELS or (n_levels > 4 and n_levels > 0.8 * n_people)


def reveals_identity(column: Column) -> bool:
    """Whether a value of the column could point to a patient or a reader."""
    if named_as_identifier(column) or _PERSON.fullmatch(_bare_name(column)):
        return True
    found = column.distinct()
    return _has_dates(found) or _too_fine(found, int(found.counts().sum()))


def _is_measurement(column: Column, found: Labels, n_people: int) -> bool:
    try:
        column.numbers()
    except InputError:
        return False
    return len(found.texts) > _FEW or _too_fine(found, n_people)


def to_factor(column: Column, option: str, private: Collection[str], n_people: int, log: Log) -> Factor:
    found = column.distinct()
    opening = f'Column "{column.name}" cannot be used for {option}:'
    if column.name in private or named_as_identifier(column):
        raise InputError(
            f"{opening} it identifies cases, patients or readers, and its values would be published."
        )
    if _has_dates(found):
        raise InputError(
            f"{opening} it holds dates, which would be published. Add a column of years or periods."
        )
    if option == "characteristics" and _is_measurement(column, found, n_people):
        numbers = column.amounts()
        if np.isinf(numbers).any():
            raise InputError(f"Column {column.locate(np.isinf(numbers))} must hold finite numbers.")
        return with_missing(["recorded"], np.where(np.isnan(numbers), -1, 0), numbers)
    if _too_fine(found, n_people):
        raise InputError(
            f"{opening} it has {len(found.texts):,} different values for {counted(n_people, 'patient')}, "
            "so they could "
            f"identify someone. Group them into a few (at most {MAX_LEVELS}). "
            "A measurement such as age can go in "
            "characteristics, if every cell is a number or blank."
        )
    found = column.distinct(log)
    stated = {fold(level): place for place, level in enumerate(column.categories)}
    usual = _USUAL_COHORTS if option == "cohort" and not stated else {}
    levels = sorted(found.texts, key=lambda text: ((stated or usual).get(fold(text), 0), natural_order(text)))
    return with_missing(levels, found.recode([levels.index(text) for text in found.texts]))


def with_missing(levels: list[str], codes: Ints, numbers: Floats | None = None) -> Factor:
    if (codes < 0).any():
        return Factor((*levels, MISSING_LEVEL), np.where(codes < 0, len(levels), codes), numbers)
    return Factor(tuple(levels), codes, numbers)
