"""One rater in full: the matrix, overall statistics and statistics by class."""

from collections.abc import Iterator
from functools import partial
from math import isnan
from textwrap import fill

import numpy as np

from clineval.analyses.metrics import METRICS
from clineval.analyses.results import Population
from clineval.analyses.setting import Setting
from clineval.document.blocks import Block, Cell, Column, Heading
from clineval.document.console.printer import Printer, title_of, titled_table
from clineval.inputs.cases import Ints
from clineval.measures.counts import confusion_counts

WIDTH = 100
MOST_IN_DETAIL = 3
MOST_CONFUSIONS = 15
USUAL_THRESHOLD = 0.2  # printed when the user chose none
NO_CALL = "(no call)"
_OVERALL = [
    each.name for each in METRICS if each.scope == "overall" and not each.name.endswith("if_calibrated")
]
_BY_CLASS = {
    "Statistics by Class": ("sensitivity", "ppv"),
    "Ruling Out by Class": ("specificity", "npv"),
    "F1 and Likelihood Ratios by Class": ("f1", "lr_positive", "lr_negative"),
    "Discrimination by Class": ("auroc", "average_precision", "brier"),
    "Calibration by Class": ("oe_ratio", "calibration_intercept", "calibration_slope"),
}
_ALERTS = ("alert_rate", "alerts_per_case_found")


def in_detail(population: Population) -> list[str]:
    """A few models are all printed in full; of many, the leading one. With no model, a lone reader is."""
    names = population.featured or [rater.name for rater in population.main.cases.with_role("reader")]
    return list(
        names if len(names) <= (MOST_IN_DETAIL if population.featured else 1) else population.featured[:1]
    )


def _commonest_confusions(classes: tuple[str, ...], counts: Ints) -> Iterator[Block]:
    calls = [*classes, NO_CALL]
    wrong = [(counts[truth, call], truth, call) for truth, call in np.argwhere(counts) if truth != call]
    shown = sorted(wrong, key=lambda each: -each[0])[:MOST_CONFUSIONS]
    rows = [[classes[truth], calls[call], f"{count}/{counts[truth].sum()}"] for count, truth, call in shown]
    columns = [Column("Reference", "left"), Column("Prediction", "left"), Column("Cases")]
    footnote = f"{len(shown)} of {len(wrong)} kinds of error. The report has the whole matrix."
    yield from titled_table("Commonest Confusions", columns, rows, footnote)


def _matrix(classes: tuple[str, ...], counts: Ints) -> Iterator[Block]:
    """With names across the top if they fit, else numbers, else the commonest confusions."""
    used: list[int] = np.flatnonzero(counts.sum(axis=1) + counts[:, :-1].sum(axis=0)).tolist()
    called = [*used, *([len(classes)] if counts[:, -1].any() else [])]
    numbers = {index: str(place) for place, index in enumerate(used, 1)}
    named = ([classes[index] for index in used], [[*classes, NO_CALL][index] for index in called])
    numbered = (
        [f"{numbers[index]:>{len(str(len(used)))}} {classes[index]}" for index in used],
        [numbers.get(index, "none") for index in called],
    )
    for down, across in (named, numbered):
        widths = [
            max(len(title), len(str(counts[:, index].max()))) + 2
            for title, index in zip(across, called, strict=True)
        ]
        if max(len("Reference"), *map(len, down)) + sum(widths) <= WIDTH:
            columns = [
                Column("Reference", "left"),
                *(Column(title, spanner="Prediction") for title in across),
            ]
            rows: list[list[Cell]] = [
                [name, *counts[index, called].tolist()] for name, index in zip(down, used, strict=True)
            ]
            yield from titled_table("", columns, rows)
            return
    yield from _commonest_confusions(classes, counts)


def _overall(printer: Printer, setting: Setting, rater: str) -> Iterator[Block]:
    get = partial(printer.results.estimates.get, rater=rater, group=setting.group)
    lines = []
    for row in filter(None, map(get, dict.fromkeys(_OVERALL))):
        if row.metric == "answer_rate" and row.estimate == 1:
            continue
        said = [printer.style.fraction(row), "" if row.metric == "accuracy" else row.note]
        if row.metric == "balanced_accuracy":
            said[1] = row.note.replace("mean of", "mean sensitivity of")
        if row.defined and (calibrated := get(f"{row.metric}_if_calibrated")):
            said.append(f"{printer.value(calibrated)} if calibrated")
        lines.append((title_of(row.metric), printer.value(row), "; ".join(filter(None, said))))
        if (
            row.metric == "no_information_rate"
            and (accuracy := get("accuracy"))
            and not isnan(accuracy.p_value)
        ):
            lines.append(("P-Value [Acc > NIR]", printer.p_value(accuracy.p_value), ""))
    indent = max((len(name) for name, _, _ in lines), default=0)
    room = WIDTH - indent - max((len(value) for _, value, _ in lines), default=0) - len(" :   ")
    rows = [[f"{name:>{indent}} : {value}", fill(said, room)] for name, value, said in lines]
    yield from titled_table("Overall Statistics", [Column("", "left")] * 2, rows)


def blocks(printer: Printer, setting: Setting, rater: str, titled: bool) -> Iterator[Block]:
    sample, estimates = setting.sample(setting.rater(rater)), printer.results.estimates
    if sample is None:
        return
    if titled:
        yield Heading(f"--- {rater}: {len(sample)} cases ---")
    classes, counts = setting.cases.classes, confusion_counts(sample)
    yield from _matrix(classes, counts)
    yield from _overall(printer, setting, rater)
    sizes = {
        name: int(counts[at].sum())
        for at, name in enumerate(classes)
        if counts[at].any() or counts[:, at].any()
    }
    for heading, metrics in (_BY_CLASS | ({"Alerts by Class": _ALERTS} if len(sizes) == 2 else {})).items():
        rows = {
            name: [estimates.get(metric, rater, name, group=setting.group) for metric in metrics]
            for name in sizes
        }
        yield from printer.grid(heading, rows, sizes)
    thresholds = setting.thresholds if setting.rater(rater).probabilities else ()
    chosen = (
        thresholds
        if "thresholds" in printer.results.options.model_fields_set
        else [each for each in thresholds if each == USUAL_THRESHOLD]
    )
    for threshold in chosen:
        rows = {
            name: [
                estimates.get(metric, rater, name, group=setting.group, threshold=threshold)
                for metric in ("net_benefit", "alert_rate")
            ]
            for name in sizes
        }
        yield from printer.grid(
            f"Acting on a Probability of {printer.style.exact(threshold)} or More", rows, sizes
        )
