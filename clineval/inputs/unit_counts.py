"""Where rows are combined into cases, the flow of rows also counts the cases that they make."""

from dataclasses import replace

import numpy as np

from clineval.errors import InputError
from clineval.inputs.coding.patients import number_units
from clineval.inputs.layout.columns import Layout
from clineval.inputs.log import Log
from clineval.inputs.sharing import add_identifier_columns
from clineval.inputs.tables.table import Table
from clineval.options import Options
from clineval.results.reading import FlowStep


def count_units(all_rows: Table, unit: str, options: Options, log: Log) -> tuple[FlowStep, ...]:
    """Return the flow with the units that remain after each step, if all the rows have that column."""

    def count(kept: Table | Layout) -> int:
        if isinstance(kept, Table) and not kept.has(unit):
            kept = add_identifier_columns(kept, options, log)
        column = kept.column(unit) if isinstance(kept, Table) else kept.unit
        assert column is not None
        return len(np.unique(number_units(column)))

    try:
        counts = {place: count(kept) for place, kept in ({0: all_rows} | log.kept).items()}
    except InputError:
        return tuple(log.flow)
    steps, units = [], 0
    for place, step in enumerate(log.flow):
        units = counts.get(place, units)
        steps.append(replace(step, units=units))
    return tuple(steps)
