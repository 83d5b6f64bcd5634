"""The same results at the coarser level of families of classes."""

from collections.abc import Iterator
from functools import partial

from clineval.analyses.readers import AVERAGE_READER
from clineval.document.blocks import Block, Paragraph
from clineval.document.report import Report, cohort_title, headed
from clineval.document.sentences import joined
from clineval.document.tables import COUNTED, Field, Heads, across, rater_lines
from clineval.inputs.study import Families

_COARSE = {"view": "families"}


def _body(report: Report, families: Families) -> Iterator[Block]:
    classes = report.results.study.cases.classes
    members = {
        family: [name for name, of_class in zip(classes, families.of_class, strict=True) if of_class == index]
        for index, family in enumerate(families.names)
    }
    merged = {family: names for family, names in members.items() if names != [family]}
    listed = " ".join(f"{family}: {joined(names)}." for family, names in merged.items())
    yield Paragraph(listed + " Every other class is a family of its own." * (len(merged) < len(members)))

    groups = [
        (cohort_title(cohort), rater_lines(cohort, [*cohort.leaders, AVERAGE_READER]))
        for cohort in report.cohorts
    ]
    fields = [
        Field("accuracy", COUNTED, "Accuracy by family", _COARSE),
        Field("balanced_accuracy", title="Balanced accuracy by family", keys=_COARSE),
        Field("errors_within_family", COUNTED),
    ]
    caption = (
        "A call is right if it is in the true class's family. The last columns give the share of wrong "
        "calls that stayed within the family."
    )
    yield from across(
        report, Heads("families", "Results over all families", caption), ["Rater"], groups, fields
    )

    groups = [
        (each.name, [([name], partial(each.get, label=name, **_COARSE)) for name in merged])
        for each in report.subjects
    ]
    fields = [Field("sensitivity", COUNTED), Field("ppv", COUNTED), Field("auroc"), Field("oe_ratio")]
    caption = report.say(
        "each family against all other cases, for {whose}.", whose=report.whose(report.subjects)
    )
    yield from across(report, Heads("each-family", "Results by family", caption), ["Family"], groups, fields)


def blocks(report: Report) -> Iterator[Block]:
    families = report.results.study.families
    return headed("Families of classes", _body(report, families) if families and report.subjects else ())
