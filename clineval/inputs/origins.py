"""Record where a study's text came from, while the table is still at hand."""

from collections.abc import Iterator, Sequence

from clineval.inputs.coding.hierarchy import Tree
from clineval.inputs.layout.columns import Layout
from clineval.inputs.layout.where import conditions
from clineval.inputs.log import Log
from clineval.inputs.names import holds_people
from clineval.inputs.recognition.conventions import tool_of
from clineval.inputs.recognition.profile import searched_names
from clineval.inputs.sharing import count_by_label, count_by_value
from clineval.inputs.study import Origins
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.extract import FIELD
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, is_a_date
from clineval.options import Options

_DIGITS_OF_A_CODE = 2
_DIGITS_OF_A_RECORD = 6


def trace_origins(
    all_rows: Table, layout: Layout, classes: Sequence[str], tree: Tree, options: Options, log: Log
) -> Origins:
    """Gather what the gate needs to judge the study's text. `options` include those that were recognised."""
    # A condition is printed only if its column is, and a note may name the values that were pooled.
    selected = [each.column for each in conditions(options.where)]
    printed = [name for name in selected if find_label(name, list(layout.factors)) is not None]
    identifiers = (layout.case, layout.patient, layout.unit, *_find_other_identifiers(all_rows, layout))
    return Origins(
        tuple(_given_labels(layout, tree)),
        _holds_settings(all_rows, options.rater or ""),
        count_by_label(layout, classes, options),
        count_by_value(all_rows, [*printed, *log.pooled], options, log),
        tuple(column.values for column in identifiers if column is not None),
        log.file_prefixes,
    )


def _find_other_identifiers(table: Table, layout: Layout) -> Iterator[Column]:
    """Yield the columns with no role whose values have digits and seldom repeat, as slides' numbers do."""
    used = {each.name for each in (*layout.label_columns, layout.case, layout.patient) if each is not None}
    searched = set(searched_names(table)) - used
    for column in table.columns:
        if column.name not in searched or not column.holds_plain_values or column.holds_fractions:
            continue
        some = column.some(200).distinct()
        are_short_numbers = column.holds_numbers and min(map(len, some.texts)) < _DIGITS_OF_A_RECORD
        numbered = sum(sum(map(str.isdigit, text)) >= _DIGITS_OF_A_CODE for text in some.texts)
        if numbered >= max(10, some.counts().sum() / 3, 0.8 * len(some.texts)) and not (
            are_short_numbers or any(map(is_a_date, some.texts))
        ):
            yield column


def _given_labels(layout: Layout, tree: Tree) -> Iterator[str]:
    """Yield the labels that come from families, lists of codes, and the headers of models' scores."""
    for family, members in tree.members.items():
        yield from (family, *members)
    for column in layout.label_columns:
        yield from (column.as_classes().codes or {}).values()
    for rater in layout.raters:
        if rater.role == "model":
            yield from (label for label, _ in rater.scores)


def _holds_settings(table: Table, rater: str) -> bool:
    """Tell whether the raters are named after the tuning settings in a known tool's layout."""
    tool, fields = tool_of(table), [found[1] for found in FIELD.finditer(rater)]
    if tool is None or not rater:
        return False
    if tool.no_settings is None:
        return set(fields or [rater]) <= set(tool.roles.get("rater", ()))
    # Such a tool names its columns after the settings, which recognition joins in a template.
    return bool(fields) and not any(holds_people(name) for name in fields)
