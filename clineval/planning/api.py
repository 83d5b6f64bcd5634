"""Plan the size of a study."""

from dataclasses import dataclass
from math import nan
from typing import Any

import pandas as pd

from clineval.errors import InputError
from clineval.inputs import load
from clineval.planning.assumptions import Assumptions, Expectation, Named, from_pilot
from clineval.planning.text import plan_blocks
from clineval.planning.widths import Sizing, size_study
from clineval.validation import validated
from clineval.writers.text import to_console


@dataclass(frozen=True, repr=False)
class Plan:
    """Patients needed and widths bought. Print it, or take its numbers with `tidy`."""

    sizing: Sizing

    def __repr__(self) -> str:
        return to_console(plan_blocks(self.sizing))

    def tidy(self) -> pd.DataFrame:
        """One row for each interval. `solved_for` says whether `patients` or `width` is the answer."""
        return pd.DataFrame(
            {
                "solved_for": solved_for,
                "metric": each.metric,
                "label": each.of_class.label if each.of_class else "",
                "share": each.of_class.share if each.of_class else nan,
                "expected": each.expected,
                "patients": each.patients,
                "width": each.width,
            }
            for solved_for, answers in (("patients", self.sizing.needed), ("width", self.sizing.bought))
            for each in answers
        )


def plan(
    pilot: Any = None,
    *,
    mix: Named | None = None,
    sensitivity: Expectation = None,
    auroc: Expectation = None,
    width: Expectation = None,
    patients: int | None = None,
    **options: Any,
) -> Plan:
    """The patients needed for intervals of a wanted `width`, and the widths that `patients` will buy.

    Args:
        pilot: A table or study file, read with the `options` of `evaluate`. It supplies whatever
            `mix`, `sensitivity` and `auroc` leave unstated.
        mix: Each class's share, percentage or count. A lone class stands against all the rest.
        sensitivity, auroc: What you expect: one value, or one for each class.
        width: Upper limit minus lower: one value, or one for each of `balanced_accuracy`,
            `sensitivity`, `auroc` and `oe_ratio` that you want planned.
        patients: A study size to assess.
    """
    if pilot is not None:
        study, checked = load(pilot, **options)
        assumptions = from_pilot(study)
    elif mix:
        if unused := sorted(options.keys() - {"level"}):
            raise InputError(f"{', '.join(unused)}: only a pilot file uses this. Give one, or leave it out.")
        assumptions, checked = Assumptions(), validated(options)
    else:
        raise InputError("A plan needs the class mix. Give mix (such as stroke=0.05), or a pilot file.")
    if mix:
        assumptions = assumptions.with_mix(mix)
    return Plan(size_study(assumptions.with_performance(sensitivity, auroc), width, patients, checked.level))
