"""Plan the size of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import pandas as pd

from clineval.errors import InputError
from clineval.inputs.loading import load
from clineval.planning.assumptions import Assumptions, Expectation, Named, as_number, from_pilot
from clineval.planning.power import USUAL_POWER, Aim, Size, sizes_for
from clineval.planning.reader_pilot import pilot_differences
from clineval.planning.reader_text import cases_each, reader_plan_blocks
from clineval.planning.text import plan_blocks
from clineval.planning.widths import Sizing, size_study
from clineval.templates import load_template
from clineval.validation import validated
from clineval.writers.text import to_console

Number = float | str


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


@dataclass(frozen=True, repr=False)
class ReaderPlan:
    """Readers, patients and power. Print it, or take its numbers with `tidy`."""

    sizes: Sequence[Size]
    aim: Aim
    patients: int | None  # if they were given
    notes: Sequence[str]

    def __repr__(self) -> str:
        return to_console(list(reader_plan_blocks(self.sizes, self.aim, self.patients, self.notes)))

    def tidy(self) -> pd.DataFrame:
        """One row for each comparison, panel and assumption. `patients` is NaN where none are enough."""
        return pd.DataFrame(
            {
                "solved_for": "power" if self.patients else "patients",
                "rater": each.pilot.rater,
                "metric": each.pilot.metric.name,
                "readers": each.readers,
                "cautious": each.is_cautious,
                "patients": each.patients or nan,
                "cases_each": cases_each(each) or nan,
                "power": each.power,
            }
            for each in self.sizes
        )


def _for_readers(
    pilot: Any, power: Number | None, difference: Number | None, patients: int | None, options: dict[str, Any]
) -> ReaderPlan:
    if pilot is None:
        raise InputError("A plan for power needs a pilot: a table or a study file with readers.")
    study, checked = load(pilot, **options)
    if checked.margin:  # an author's own template may state the measure on which it is judged
        checked = load_template(checked.template).completed(checked)
    aim = Aim(
        checked.margin or 0,
        as_number("difference", difference or 0),
        as_number("power", USUAL_POWER if power is None else power),
        checked.level,
    )
    found, notes = pilot_differences(study, checked)
    return ReaderPlan(
        [size for each in found for size in sizes_for(each, aim, patients)], aim, patients, notes
    )


def plan(
    pilot: Any = None,
    *,
    mix: Named | None = None,
    sensitivity: Expectation = None,
    auroc: Expectation = None,
    width: Expectation = None,
    patients: int | None = None,
    power: Number | None = None,
    difference: Number | None = None,
    **options: Any,
) -> Plan | ReaderPlan:
    """The patients needed for intervals of a wanted `width`, and the widths that `patients` will buy.

    With `power`, `difference` or `margin`, the readers and patients that a reader study needs.

    Args:
        pilot: A table or study file, read with the `options` of `evaluate`. It supplies whatever
            `mix`, `sensitivity` and `auroc` leave unstated.
        mix: Each class's share, percentage or count. A lone class stands against all the rest.
        sensitivity, auroc: What you expect: one value, or one for each class.
        width: Upper limit minus lower: one value, or one for each of `balanced_accuracy`,
            `sensitivity`, `auroc` and `oe_ratio` that you want planned.
        patients: A study size to assess.
        power: The wanted chance of showing non-inferiority at `margin`, or without one superiority.
            Default: 0.8.
        difference: The true difference from the unaided readers that you expect. Default: 0.
    """
    of_widths = {"mix": mix, "sensitivity": sensitivity, "auroc": auroc, "width": width}
    stated = [name for name, value in of_widths.items() if value]
    if power is not None or difference is not None or (options.get("margin") and not stated):
        if stated:
            raise InputError(f"{', '.join(stated)}: a plan for power does not use this. Plan widths apart.")
        return _for_readers(pilot, power, difference, patients, options)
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
