"""What the sections' figures have in common: parts, keys and series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.document.blocks import Figure
from clineval.document.figures.heat_map import Grid, draw_heat_map
from clineval.document.figures.sheet import LOOKS, Drawing, Frame, Key
from clineval.document.report import Report, Subject, cohort_title
from clineval.document.sentences import digits_of

_MOST_MAP_COLUMNS = 22

Item = TypeVar("Item")


def frame(report: Report, heading: str = "", key: Key = ()) -> Frame:
    return Frame(report.style, heading, key, report.tallest_figure)


def whose_frame(report: Report, subjects: Sequence[Subject], key: Key = ()) -> Frame:
    """A frame that says whose results these are, wherever the study leaves any doubt."""
    raters = {subject.rater for subject in subjects}
    needs_rater = len(raters) == 1 and (
        report.rater or len(report.results.study.cases.with_role("model")) > 1
    )
    names = [rater_title(subjects[0].rater)] if needs_rater else []
    if len(subjects) == 1:
        return frame(report, ", ".join(filter(None, [*names, cohort_title(subjects[0].cohort)])), key)
    return frame(report, "".join(names), [*key_of([subject.name for subject in subjects]), *key])


def figures(anchor: str, title: str, drawings: Sequence[Drawing], caption: str) -> Iterator[Figure]:
    for number, drawing in enumerate(drawings, 1):
        part = f" (part {number} of {len(drawings)})" if len(drawings) > 1 else ""
        yield Figure(anchor, title + part, drawing, caption)


def titled(title: str, name: str) -> str:
    """A title that tells one of several like figures or tables from the others."""
    return f"{title}: {name}" if name else title


def overlays(series: Sequence[Item]) -> list[Sequence[Item]]:
    """The series in groups, each as many as one figure can tell apart."""
    return [series[start : start + len(LOOKS)] for start in range(0, len(series), len(LOOKS))]


def key_of(names: Sequence[str]) -> Key:
    return [(name, look) for name, look in zip(names, LOOKS, strict=False) if name]


def drawn_classes(report: Report, subjects: Sequence[Subject]) -> list[str]:
    """Those with a true case, in the order of display."""
    return [name for name in report.classes if any(subject.sizes.get(name) for subject in subjects)]


def with_sizes(report: Report, name: str, subjects: Sequence[Subject]) -> str:
    sizes = (report.style.count(subject.sizes.get(name, 0)) for subject in subjects)
    return f"{name} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}" + ",\N{NO-BREAK SPACE}".join(sizes) + ")"


def printed(report: Report, row: Estimate) -> str:
    return report.style.interval(row, digits_of(row))


def rater_maps(
    report: Report,
    rows: Sequence[str],
    raters: Mapping[Cohort, Sequence[str]],
    find: Callable[[Cohort, str, str], Estimate | None],
    titles: tuple[str, str],
) -> list[Drawing]:
    """Rows against raters, with the cohorts side by side if they fit. The titles are of rows and shades."""
    columns = [(cohort, rater) for cohort, names in raters.items() for rater in names]
    apart = [[pair for pair in columns if pair[0] is cohort] for cohort in raters]
    drawings = []
    for part in [columns] if len(columns) <= _MOST_MAP_COLUMNS else apart:
        found = [[find(cohort, row, rater) for cohort, rater in part] for row in rows]
        if any(map(any, found)):
            grid = Grid(
                rows,
                [rater_title(rater) for _, rater in part],
                np.array([[cell.estimate if cell else np.nan for cell in row] for row in found]),
                [[report.style.number(cell.estimate) if cell else "" for cell in row] for row in found],
                titles[0],
                "",
                titles[1],
                column_groups=[cohort_title(cohort) for cohort, _ in part],
            )
            drawings += draw_heat_map(frame(report), grid)
    return drawings
