"""Each reader's confusion matrix."""

from collections.abc import Iterator, Sequence

from clineval.questions.performance.report_matrices import matrices
from clineval.report.blocks import Block, Cell, Column, Subhead, Table
from clineval.report.report import Report, Subject, headed
from clineval.report.tables import count_cell
from clineval.report.tables.workbook import printed_if_short

_MOST_FIGURES = 6
_FEW_CLASSES = 3  # whose matrices read as well in a table


def _counts(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    names = [*subjects[0].matrix.classes, "No answer"]
    given = [
        place for place in range(len(names)) if any(each.matrix.counts[:, place].any() for each in subjects)
    ]
    rows: list[list[Cell] | Subhead] = []
    for subject in subjects:
        rows.append(Subhead(subject.name))
        for name, counts in zip(names, subject.matrix.counts, strict=False):
            rows += [[name, *(count_cell(report, counts[place]) for place in given)]] if counts.any() else []
    columns = [
        Column("Reference diagnosis", "left"),
        *(Column(names[at], spanner="The reader's diagnosis") for at in given),
    ]
    whole = Table(
        "confusion-of-each",  # quoted in the text, so it has no word that `nouns` replaces
        "Confusion matrix of each reader",
        columns,
        rows,
        "Counts of the cases that each read.",
    )
    if "xlsx" in report.results.options.formats:
        return printed_if_short(report, whole, "The confusion matrices of all the readers")
    return iter([whole])  # results.csv does not have them


def build_reader_matrices_section(report: Report) -> Iterator[Block]:
    shown = [(each.cohort, each.rater) for each in report.subjects]
    pairs = [
        (cohort, each.name)
        for cohort in report.cohorts
        for each in cohort.raters
        if each.role == "reader" and each.makes_calls and (cohort, each.name) not in shown
    ]
    subjects = report.named(pairs) if shown else []
    is_long = len(subjects) > _MOST_FIGURES or (len(subjects) > 2 and len(report.classes) <= _FEW_CLASSES)
    return headed(
        "Each reader's diagnoses", _counts(report, subjects) if is_long else matrices(report, subjects)
    )
