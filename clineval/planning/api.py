"""The function `plan`, and the two kinds of plan that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import pandas as pd

from clineval.core.data_files import load_template
from clineval.core.errors import InputError
from clineval.core.validation import validate_options
from clineval.inputs.loading import load
from clineval.planning.assumptions import (
    Assumptions,
    Expectation,
    NumbersByName,
    estimate_assumptions,
    parse_option,
)
from clineval.planning.power import DEFAULT_POWER, PanelSize, PowerAim, measure_pilot, size_panels
from clineval.planning.text import lay_out_reader_plan, lay_out_width_plan
from clineval.planning.widths import Sizing, size_study
from clineval.writers.text import to_console

Number = float | str


@dataclass(frozen=True, repr=False)
class WidthPlan:
    """The patients that intervals need, or their widths. Print it, or take its numbers with `tidy`."""

    sizing: Sizing

    def __repr__(self) -> str:
        return to_console(lay_out_width_plan(self.sizing))

    def tidy(self) -> pd.DataFrame:
        """Return one row for each interval. `solved_for` says whether `patients` or `width` is the answer."""
        answers = {"patients": self.sizing.for_widths, "width": self.sizing.for_patients}
        return pd.DataFrame(
            {
                "solved_for": solved_for,
                "metric": precision.metric,
                "label": precision.of_class.label if precision.of_class else "",
                "share": precision.of_class.share if precision.of_class else nan,
                "expected": precision.expected,
                "patients": precision.patients,
                "width": precision.width,
            }
            for solved_for, precisions in answers.items()
            for precision in precisions
        )


@dataclass(frozen=True, repr=False)
class ReaderPlan:
    """The readers, patients and power of a reader study. Print it, or take its numbers with `tidy`."""

    sizes: Sequence[PanelSize]
    aim: PowerAim
    patients: int | None  # if they were given
    notes: Sequence[str]

    def __repr__(self) -> str:
        return to_console(lay_out_reader_plan(self.sizes, self.aim, self.patients, self.notes))

    def tidy(self) -> pd.DataFrame:
        """Return one row for each comparison, panel and assumption. `patients` is NaN if none are enough."""
        return pd.DataFrame(
            {
                "solved_for": "power" if self.patients else "patients",
                "rater": size.pilot.rater,
                "metric": size.pilot.metric.name,
                "readers": size.readers,
                "cautious": size.is_cautious,
                "patients": size.patients or nan,
                "cases_each": size.cases_per_reader or nan,
                "power": size.power,
            }
            for size in self.sizes
        )


def plan(
    pilot: Any = None,
    *,
    mix: NumbersByName | None = None,
    sensitivity: Expectation = None,
    auroc: Expectation = None,
    width: Expectation = None,
    patients: int | None = None,
    power: Number | None = None,
    difference: Number | None = None,
    **options: Any,
) -> WidthPlan | ReaderPlan:
    """Plan the patients needed for intervals of a wanted `width`, and the widths that `patients` will buy.

    With `power`, `difference` or `margin`, plan the readers and patients that a reader study needs.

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
    width_arguments = {"mix": mix, "sensitivity": sensitivity, "auroc": auroc, "width": width}
    stated = [name for name, value in width_arguments.items() if value]
    if power is not None or difference is not None or (options.get("margin") and not stated):
        if stated:
            raise InputError(f"{', '.join(stated)}: a plan for power does not use this. Plan widths apart.")
        return _plan_reader_study(pilot, power, difference, patients, options)
    if pilot is not None:
        study, checked = load(pilot, **options)
        assumptions = estimate_assumptions(study)
    elif mix:
        if unused := sorted(options.keys() - {"level"}):
            raise InputError(f"{', '.join(unused)}: only a pilot file uses this. Give one, or leave it out.")
        assumptions = Assumptions()
        checked = validate_options(options)
    else:
        raise InputError("A plan needs the class mix. Give mix (such as stroke=0.05), or a pilot file.")
    if mix:
        assumptions = assumptions.replace_mix(mix)
    assumptions = assumptions.replace_performance(sensitivity, auroc)
    return WidthPlan(size_study(assumptions, width, patients, checked.level))


def _plan_reader_study(
    pilot: Any, power: Number | None, difference: Number | None, patients: int | None, options: dict[str, Any]
) -> ReaderPlan:
    if pilot is None:
        raise InputError("A plan for power needs a pilot: a table or a study file with readers.")
    study, checked = load(pilot, **options)
    if checked.margin:  # an author's own template may state the measure on which it is judged
        checked = load_template(checked.template).apply_to(checked)
    aim = PowerAim(
        margin=checked.margin or 0,
        difference=parse_option("difference", difference or 0),
        power=parse_option("power", DEFAULT_POWER if power is None else power),
        level=checked.level,
    )
    comparisons, notes = measure_pilot(study, checked)
    sizes = [size for comparison in comparisons for size in size_panels(comparison, aim, patients)]
    return ReaderPlan(sizes, aim, patients, notes)
