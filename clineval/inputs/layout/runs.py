"""Which of a model's rows make one run. Folds are pooled if they are disjoint; otherwise each is a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import BLANK, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import natural_order
from clineval.options import Options
from clineval.results.keys import Level

_UNNAMED = "(missing)"


def _levels(found: Labels, rows: Flags) -> dict[str, Flags]:
    names = {
        code: _UNNAMED if code < 0 else found.texts[code] for code in np.unique(found.codes[rows]).tolist()
    }
    if len(names) > MAX_RATERS:
        raise InputError(
            f"A model has {len(names):,} runs or folds, and the limit is {MAX_RATERS}.", option="run"
        )
    ordered = sorted(names, key=lambda code: natural_order(names[code]))
    return {names[code]: rows & (found.codes == code) for code in ordered}


@dataclass(frozen=True, eq=False)
class Repeats:
    """For each row. A column that the study lacks is blank throughout."""

    case: Ints
    run: Labels
    fold: Labels
    cohort: Labels

    @classmethod
    def of(cls, table: Table, case: Ints, options: Options, log: Log) -> Self:
        def found(option: str) -> Labels:
            if (name := getattr(options, option)) is None:
                return Labels([], np.full(len(table), BLANK))
            column = table.column(name, option)
            log.columns_used[option] = column.name
            return column.distinct()

        return cls(case, found("run"), found("fold"), found("cohort"))

    def split(self, rater: RaterColumns, own: Flags) -> list[tuple[RaterColumns, Flags]]:
        """A model once for each run, with the rows of that run."""
        runs = list(self._runs(rater, own)) if rater.role == "model" else []
        return runs if len(runs) > 1 else [(rater, own)]

    def _runs(self, model: RaterColumns, own: Flags) -> Iterator[tuple[RaterColumns, Flags]]:
        seeds = _levels(self.run, own)
        for seed, rows in seeds.items():
            # One cohort may be a cross-validation, and another be scored by the model of every fold.
            again = rows & (np.bincount(self.case[rows], minlength=len(self.case))[self.case] > 1)
            overlapping = rows & np.isin(self.cohort.codes, self.cohort.codes[again]) & bool(self.fold.texts)
            if (pooled := rows & ~overlapping).any():
                yield replace(model, run=Level("run", seed if self.run.texts else "pooled")), pooled
            for fold, in_fold in _levels(self.fold, overlapping).items():
                run = Level("run", f"{seed}, fold {fold}") if len(seeds) > 1 else Level("fold", fold)
                yield replace(model, run=run, fold=None), in_fold
