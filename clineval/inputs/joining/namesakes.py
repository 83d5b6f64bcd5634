"""Joined files may use one name for different things, as a competition's truth and submission do."""

from collections import Counter
from collections.abc import Sequence

from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named, Table
from clineval.labels import label_key


def told_apart(table: Table, files: Sequence[Named], log: Log) -> Table:
    """Columns of one name that disagree get their file's name in front. Identifiers must still agree."""
    counts = Counter(label_key(column.name) for column in table.columns)
    shared = [
        column
        for column in table.columns
        if counts[label_key(column.name)] > 1 and not is_named(column.name, *IDENTIFIERS)
    ]
    differing = {label_key(column.name) for column in shared if _disagree(table, column.name)}
    if not differing:
        return table
    # One class of a one-hot table may happen to agree, and belongs with the others all the same.
    differing |= {label_key(each.name) for each in shared if set(each.distinct().texts) <= {"0", "1"}}
    stems = {named.role: named.stem for named in files}
    if len(set(stems.values())) < len(stems):
        stems = {role: role for role in stems}
    log.file_prefixes.update({f"{stem}.": f"({role}) " for role, stem in stems.items()})

    def named(column: Column) -> Column:
        differs = label_key(column.name) in differing
        return column.renamed(f"{stems[column.source]}.{column.name}") if differs else column

    return Table(tuple(map(named, table.columns)), table.rows)


def _disagree(table: Table, name: str) -> bool:
    try:
        Table(
            tuple(each for each in table.columns if label_key(each.name) == label_key(name)), table.rows
        ).merged()
    except InputError:
        return True
    return False
