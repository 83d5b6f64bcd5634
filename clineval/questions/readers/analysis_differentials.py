"""A reader's differential against the model's list of the same length, on the same case."""

from collections.abc import Iterator

from clineval.core.cases import Flags, Rater
from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.raters import usable
from clineval.measures.reads import count_listed_diagnoses
from clineval.questions.readers.analysis_terms import (
    calling_readers,
    mean_gap,
    mean_over,
    sample_beside,
    studies,
)
from clineval.results.keys import AVERAGE_READER


def _listed_by_both(first: Rater, second: Rater) -> Flags:
    return (count_listed_diagnoses(first) > 0) & (count_listed_diagnoses(second) > 0)


def on_equal_terms(context: Context) -> Iterator[Request]:
    for case_set, model in studies(context):
        readers = calling_readers(case_set)
        if not (
            model
            and usable(model, "ranking").any()
            and any((count_listed_diagnoses(each) > 1).any() for each in readers)
        ):
            continue
        models = [sample_beside(case_set, model, each, _listed_by_both) for each in readers]
        own = [sample_beside(case_set, each, model, _listed_by_both) for each in readers]
        for metric in ("list_length", "list_accuracy"):
            yield from mean_over(case_set, metric, own, AVERAGE_READER, view="with_readers")
        yield from mean_over(case_set, "list_accuracy", models, model.name, view="with_readers")
        pairs = zip(models, own, strict=True)
        yield from mean_gap(case_set, "list_accuracy", pairs, model.name, view="with_readers")
