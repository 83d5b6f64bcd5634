"""Which of a model's rows make one run. Folds are pooled if they are disjoint; otherwise each is a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import natural_order
from clineval.options import Options
from clineval.results.keys import Level

RaterRows = tuple[RaterColumns, Flags | None]  # None for a reader who has a column, and no rows of their own


def _levels(found: Labels, rows: Flags) -> dict[str, Flags]:
    texts = [*found.texts, "(missing)"]
    names = {code: texts[code] for code in np.unique(found.codes[rows]).tolist()}
    if len(names) > MAX_RATERS:
        raise InputError(
            f"A model has {len(names):,} runs or folds, and the limit is {MAX_RATERS}.", option="run"
        )
    ordered = sorted(names, key=lambda code: natural_order(names[code]))
    return {names[code]: rows & (found.codes == code) for code in ordered}


def _values(table: Table, option: str, options: Options, log: Log) -> Labels:
    """Return the values of an option's column; blank throughout if the study has none."""
    if (name := getattr(options, option)) is None:
        return Labels([], np.full(len(table), BLANK))
    column = table.column(name, option)
    log.columns_used[option] = column.name
    return column.distinct()


def split_into_runs(
    raters: Sequence[RaterRows], table: Table, case: Ints, options: Options, log: Log
) -> Iterator[RaterRows]:
    """Yield a model once for each run, with the rows of that run. Any other rater stays as it is."""
    run, fold, cohort = (_values(table, option, options, log) for option in ("run", "fold", "cohort"))

    def find_runs(model: RaterColumns, own: Flags) -> Iterator[RaterRows]:
        seeds = _levels(run, own)
        for seed, rows in seeds.items():
            # One cohort may be a cross-validation, and another be scored by the model of every fold.
            again = rows & (np.bincount(case[rows], minlength=len(case))[case] > 1)
            overlapping = rows & np.isin(cohort.codes, cohort.codes[again]) & bool(fold.texts)
            if (pooled := rows & ~overlapping).any():
                yield replace(model, run=Level("run", seed if run.texts else "pooled")), pooled
            for name, in_fold in _levels(fold, overlapping).items():
                level = Level("run", f"{seed}, fold {name}") if len(seeds) > 1 else Level("fold", name)
                yield replace(model, run=level, fold=None), in_fold

    for rater, own in raters:
        runs = list(find_runs(rater, own)) if rater.role == "model" and own is not None else []
        yield from runs if len(runs) > 1 else [(rater, own)]
