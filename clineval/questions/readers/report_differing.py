"""Where the model and the readers differ: the model's own confusions, and the errors that they share."""

from collections.abc import Iterator

from clineval.questions.readers.report_findings import doubts_about_the_reference, own_errors
from clineval.questions.readers.report_subjects import leading_models, which_model
from clineval.questions.readers.results import OwnConfusion
from clineval.report.blocks import Block, Column, Paragraph, Subhead
from clineval.report.report import Report, Subject, sentences
from clineval.report.statement import in_each
from clineval.report.tables import Caption, Row, share_cell, table
from clineval.results.methods import RARER_IN_READERS

_MOST_ROWS = 8  # for each cohort


def _found(model: Subject) -> list[OwnConfusion]:
    return [each for each in model.results.all_of(OwnConfusion) if each.place == model.place()]


def _shown(model: Subject) -> list[OwnConfusion]:
    """One wrong call is no pattern."""
    return [each for each in _found(model) if each.by_model.part > 1][:_MOST_ROWS]


def _rows(report: Report, model: Subject) -> Iterator[Row]:
    yield Subhead(model.name)
    for each in _shown(model):
        yield [each.truth, each.call, share_cell(report, each.by_model), share_cell(report, each.by_readers)]


def where_they_differ(report: Report) -> Iterator[Block]:
    models = leading_models(report)
    told = [*in_each(report, own_errors, len(report.cohorts)), *doubts_about_the_reference(report)]
    if told and not report.on_console:  # which has these among its findings
        yield Paragraph(report.say("{told:sentences}", told=told), lead="Where they differ.")
    others = sum(len(_found(each)) - len(_shown(each)) for each in models)
    text = sentences(
        report.say(
            "errors that {model} made more than once, and that {unaided}readers never made, or made at "
            "most 1/{times} as often. The model's counts are out of that diagnosis's cases that were read, "
            "and the readers' out of their reads of it. Small counts can be chance.",
            model=which_model(report),
            unaided=report.unaided,
            times=RARER_IN_READERS,
        ),
        f"Rarer ones are not shown ({others})." if others else "",
    )
    columns = [
        *(Column(title, "left") for title in ("Reference", "Taken for")),
        *map(Column, ("By the model", "By the readers")),
    ]
    caption = Caption("own-confusions", "Confusions that are the model's alone", text, expects=())
    yield from table(report, caption, columns, [row for each in models for row in _rows(report, each)])
