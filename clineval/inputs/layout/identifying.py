"""Whether a column's values could point to a patient or a reader, and so must not be published."""

import re

from clineval.inputs.limits import MAX_LEVELS
from clineval.inputs.names import suggests
from clineval.inputs.tables.column import Column, Labels
from clineval.labels import fold

_IDENTIFIER = re.compile(
    r"(patient|participant|subject|case|slide|sample|specimen|accession|record|study)(id|no|nr|number)s?"
    r"|(patient|first|last|sur|full)?name|id|mrn|patient|case|slide|accession|dob"
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b"
    r"|\d\d?[- ][^\W\d]{3,9}\.?[- ](\d\d){1,2}\b|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)


def _bare_name(column: Column) -> str:
    return re.sub(r"[\W_]", "", fold(column.name))


def named_as_identifier(column: Column) -> bool:
    return bool(_IDENTIFIER.fullmatch(_bare_name(column)))


def has_dates(found: Labels) -> bool:
    return any(_DATE.match(text) for text in found.texts[:MAX_LEVELS])


def too_fine(found: Labels, n_people: int) -> bool:
    n_levels = len(found.texts)
    return n_levels > MAX_LEVELS or (n_levels > 4 and n_levels > 0.8 * n_people)


def reveals_identity(column: Column) -> bool:
    if named_as_identifier(column) or suggests(column.name, "reader", "patient"):
        return True
    found = column.distinct()
    return has_dates(found) or too_fine(found, int(found.counts().sum()))
