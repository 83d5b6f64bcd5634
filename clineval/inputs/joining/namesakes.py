"""Joined files may use one name for different things, as a competition's truth and submission do."""

from collections import defaultdict
from collections.abc import Sequence

from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named, Table
from clineval.labels import label_key


def told_apart(table: Table, files: Sequence[Named], log: Log) -> Table:
    """Columns of one name that disagree get their file's name in front. Identifiers must still agree."""
    namesakes = defaultdict(list)
    for column in table.columns:
        namesakes[label_key(column.name)].append(column)
    shared = [each for own in namesakes.values() if len(own) > 1 for each in own]
    shared = [each for each in shared if not is_named(each.name, *IDENTIFIERS)]
    keys = {label_key(each.name) for each in shared}
    differing = {key for key in keys if _disagree(Table(tuple(namesakes[key]), table.rows))}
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


def _disagree(namesakes: Table) -> bool:
    try:
        namesakes.merged()
    except InputError:
        return True
    return False
