"""Which columns hold a model's probabilities, and which class each of them names."""

import re
from collections.abc import Collection, Iterable, Mapping

from clineval.errors import InputError, did_you_mean
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, matching, without_conventional_prefix
from clineval.labels import find_label, quoted, tidy
from clineval.options import ModelColumns

_P_VALUE = re.compile(r"p[_ ]val(ue)?", re.IGNORECASE)
ScoreColumns = list[tuple[str, Column]]


def columns_fitting(pattern: str, table: Table, taken: Collection[str]) -> dict[str, str]:
    calls = table.conventional("predicted")
    names = [name for name in table.names if not (name in taken or name in calls or _P_VALUE.fullmatch(name))]
    if found := matching(pattern, names):
        return found
    # A header retyped as "P Lung". One alone is more likely "p stage".
    spaced = matching(pattern.replace("_", " "), names) if "_" in pattern else {}
    return spaced if len(spaced) > 1 else {}


def pattern_of(wanted: str, table: Table) -> str | None:
    """The pattern that an option is, or that of a vector or a mapping whose column it names."""
    if "{}" in wanted:
        return wanted
    parts = matching(pattern := f"{wanted}.{{}}", table.names)
    is_plain = table.has(wanted) and table.column(wanted).holds_numbers
    return pattern if len(parts) > 1 and not is_plain else None


def header_label(label: str, column: Column) -> str:
    """The class that a column of scores is for, if its name gives it by a code."""
    return (column.as_classes().codes or {}).get(tidy(label), label.strip())


def fit_better_elsewhere(model: ModelColumns, models: Iterable[ModelColumns], table: Table) -> set[str]:
    """With the patterns p_{} and p_v2_{}, the column p_v2_Lung belongs to the second alone."""
    own = model.probabilities
    patterns = [each.probabilities for each in models if isinstance(each.probabilities, str)]
    longer = [each for each in patterns if "{}" in each and isinstance(own, str) and len(each) > len(own)]
    return {name for pattern in longer for name in matching(pattern, table.names)}


def score_columns(
    wanted: str | Mapping[str, str], table: Table, taken: Collection[str], option: str
) -> ScoreColumns:
    """Each class with its column. A pattern passes over the `taken` columns, which have another use."""
    if not isinstance(wanted, str):
        pairs = list(wanted.items())
    elif pattern := pattern_of(wanted, table):
        pairs = [(label, name) for name, label in columns_fitting(pattern, table, taken).items()]
        if not pairs:
            raise InputError(
                f'No column fits the {option} pattern "{wanted}". The columns are {quoted(table.names, 12)}.'
            )
    elif not table.has(wanted) and ":" not in wanted and "=" in wanted:
        label, _, name = wanted.rpartition("=")
        pairs = [(label, name)]
    elif ":" not in wanted or tidy(wanted) in table.names:
        pairs = _with_labels([table.column(wanted, option, "probabilities").name])
    else:
        pairs = _with_labels(range_of(wanted, table, "probabilities"))
    columns = [(label, table.column(name, option, "probabilities")) for label, name in pairs]
    columns = [(header_label(label, column), column) for label, column in columns]
    if len({column.name for _, column in columns}) < len(columns):
        raise InputError(
            "probabilities gives one column to two classes. Each class needs a column of its own."
        )
    return columns


def _with_labels(names: list[str]) -> list[tuple[str, str]]:
    return list(zip(without_conventional_prefix(names), names, strict=True))


def range_of(wanted: str, table: Table, option: str) -> list[str]:
    """Return the columns from FIRST to LAST, which `wanted` gives with a colon between them."""
    # A name may hold a colon itself, so try each.
    splits = [(wanted[: colon.start()], wanted[colon.end() :]) for colon in re.finditer(":", wanted)]
    for ends in splits:
        first, last = (find_label(tidy(end), table.names) for end in ends)
        if first is not None and last is not None:
            names = table.names[min(first, last) : max(first, last) + 1]
            return [name for name in names if not name.startswith("(column ")]
    raise InputError(
        *(
            f'There is no column "{end}" for the range of {option} '
            f'"{wanted}".{did_you_mean(end, table.names)}'
            for end in splits[0]
            if find_label(tidy(end), table.names) is None
        )
    )
