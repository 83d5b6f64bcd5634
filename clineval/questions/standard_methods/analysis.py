"""Compute the headline results again under the standard published methods."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.core.data_files import load_template
from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.run import run_analyses
from clineval.inputs.study import Study
from clineval.questions.models.analysis import compare_models
from clineval.questions.performance.analysis import score_each_rater
from clineval.questions.readers.analysis import compare_models_with_readers
from clineval.questions.readers.analysis_aid import compare_aided_with_unaided
from clineval.questions.standard_methods.results import StandardResult
from clineval.results.estimates import Key
from clineval.results.finished import FinishedResults
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_N_METRICS = 3
_MAX_RIVALS = 2
_ANALYSES = (score_each_rater, compare_models_with_readers, compare_aided_with_unaided, compare_models)


def add_standard_results(results: FinishedResults, study: Study) -> FinishedResults:
    """Return the results with their headline under standard methods, if the template prints that.

    It takes a second bootstrap, so it is left until a report is made.
    """
    options = results.options
    is_printed = "standard_methods" in load_template(options.template).section_names
    if not (is_printed and results.has_reference and options.replicates and options.bootstrap == "repaired"):
        return results
    keys = list(_list_headline_keys(results))

    def request_headlines(context: Context) -> Iterator[Request]:
        requests = (request for analysis in _ANALYSES for request in analysis(context))
        return (request for request in requests if request.key in keys)

    # No headline depends on the choices. The leading model is known already, and leads by coming first.
    raters = sorted(
        study.cases.raters, key=lambda rater: results.lock is None or rater.name != results.lock.model
    )
    study = replace(study, cases=replace(study.cases, raters=tuple(raters)), training_mix=None)
    changes = {"interval": ("standard",), "metrics": tuple({key.metric for key in keys})}
    unchosen: dict[str, object] = {"select_by": None, "aim": {}, "recalibrate": False, "training_mix": None}
    context = run_analyses(
        [request_headlines], study, options.model_copy(update=changes | unchosen), lambda step, share: None
    )
    rows = [row for key in keys for row in context.estimates if row.key == key]
    return replace(results, outputs=(*results.outputs, *map(StandardResult, rows)))


def _list_headline_keys(results: FinishedResults) -> Iterator[Key]:
    """Yield the keys of each leading rater's headline results, and of the comparisons in the findings."""
    for cohort in results.cohorts:
        yield from (Key(metric, cohort.lead, group=cohort.group) for metric in results.headlines[:_N_METRICS])
        pairs = [(cohort.lead, AVERAGE_READER), (AVERAGE_AIDED, AVERAGE_READER)]
        pairs += ((cohort.lead, rival) for rival in cohort.models[1 : 1 + _MAX_RIVALS])
        for first, second in pairs:
            found = (
                results.estimates.get(metric, first, versus=second, group=cohort.group)
                for metric in results.headlines
            )
            rows = [row for row in found if row and row.is_defined]
            judged = [row for row in rows if row.margin_verdict]
            yield from (row.key for row in (judged or rows)[:1])
