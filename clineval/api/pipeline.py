"""The one way through: read, analyse and, if asked, write. Every command and function runs this."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clineval.core.data_files import load_template
from clineval.core.errors import InputError, InputWarning
from clineval.core.options import Options
from clineval.engine.context import Analysis, Context, Output
from clineval.engine.requests import build_confusion_matrix, request_confidence_curve, request_every_measure
from clineval.engine.run import Progress, analyse, collect_results, run_analyses
from clineval.engine.targets import list_study_metrics, resolve_metric_name
from clineval.inputs.loading import load
from clineval.inputs.study import Study
from clineval.inputs.tables.predictions import has_text_labels
from clineval.measures.custom import build_custom_measure, split_metrics_option
from clineval.measures.custom_function import MetricFunction
from clineval.measures.measure import Measure
from clineval.questions.agreement import analysis as agreement
from clineval.questions.readers.analysis import score_average_readers, score_models_on_cases_read
from clineval.report.build import check_layout
from clineval.results.finished import FinishedResults
from clineval.results.metrics import HEADLINES
from clineval.results.wording import check_nouns

if TYPE_CHECKING:
    from clineval.api.publish import Written

_FIRST_LOOK_METRICS = (
    *HEADLINES,
    *("no_information_rate", "sensitivity", "specificity", "ppv", "npv", "auroc"),
    *("confident_accuracy", "confident_share"),
)


def run(
    table: Any,
    given: Mapping[str, Any],
    *,
    folder: Path | None = None,
    progress: Progress | bool | None = None,
    read: Callable[..., tuple[Study, Options]] = load,
    on_published: Callable[["Written"], object] = lambda written: None,
) -> tuple[FinishedResults, Study]:
    """Read a study, analyse it and, given a folder, write its report. Return the results and the study.

    All that can be checked is checked before the long computation.

    Args:
        table: A DataFrame, the path of a table or a study file, or None.
        given: The options, as the user gave them.
        folder: The output folder. Without one, nothing is written.
        progress: Called with each step and the share of it that is done. An exception in it cancels the run.
            True shows a bar instead.
        read: Makes the study from the table and the options.
        on_published: Called, once the folder is written, with what the author must be told.
    """
    with show_progress(progress) as report_progress:
        report_progress("Reading", 0)
        names, functions = split_metrics_option(given.get("metrics"))
        study, options = read(table, **({**given, "metrics": names or None} if functions else given))
        custom = _build_custom_measures(functions, study, table, given.get("truth"))
        study, options = apply_template(replace(study, custom_metrics=custom), options)
        check_for_writing(study, options)
        if folder is not None:
            from clineval.api.publish import check_destination, publish  # here: only files need the writers

            check_destination(folder, study, options)
        report_progress("Reading", 1)
        results = analyse(study, options, report_progress)
        if folder is not None:
            on_published(publish(results, study, folder, report_progress))
    return results, study


def _build_custom_measures(
    functions: Mapping[str, MetricFunction], study: Study, table: Any, truth: Any
) -> tuple[Measure, ...]:
    if not functions:
        return ()
    column = study.columns_used.get("truth")
    is_in_frame = (truth is None or isinstance(truth, str)) and column in getattr(table, "columns", ())
    is_text = has_text_labels(table[column] if is_in_frame else truth)
    return tuple(build_custom_measure(*named, study.cases, is_text) for named in functions.items())


def apply_template(study: Study, options: Options) -> tuple[Study, Options]:
    """Return the study with any earlier report's results, and the options with the template's added.

    In those options, each metric has the name under which the results have it.
    """
    options = resolve_metric_names(load_template(options.template).apply_to(options), study)
    if options.require_pass and not options.pass_marks:
        raise InputError("require_pass needs pass marks to judge. Add pass_marks.", option="pass_marks")
    if options.earlier is not None:
        from clineval.api.earlier import add_earlier_results  # here: it loads the readers of workbooks

        study = add_earlier_results(study, options.earlier)
    return study, options


def resolve_metric_names(options: Options, study: Study) -> Options:
    """Return the options with our own names for any metrics that are named as in other libraries."""
    changes: dict[str, Any] = {}
    if options.metrics:
        changes["metrics"] = tuple(resolve_metric_name(name, study, "metrics") for name in options.metrics)
    for option in ("primary_metric", "select_by"):
        if name := getattr(options, option):
            with suppress(InputError):  # a later check says which metrics these can be
                changes[option] = resolve_metric_name(name, study)
    return options.model_copy(update=changes)


def check_for_writing(study: Study, options: Options) -> None:
    """Raise if the options of the report, such as its template, style or nouns, cannot be followed."""
    check_layout(options, list_study_metrics(study))
    check_nouns(options)


@contextmanager
def show_progress(progress: Progress | bool | None) -> Iterator[Progress]:
    """Yield the caller's callback. For True, yield one whose bar appears on a terminal once a run is slow."""
    if progress is not True:
        yield progress or (lambda step, share: None)
        return
    from tqdm import tqdm

    with tqdm(total=1, delay=0.5, leave=False, disable=None, bar_format="{l_bar}{bar}|") as bar:

        def advance(step: str, share: float) -> None:
            bar.set_description(step, refresh=False)
            bar.update(share - bar.n)

        yield advance


def warn_of_doubts(results: FinishedResults) -> None:
    """Give an `InputWarning` for each doubt about the input, since a Python user may never print the notes.

    Call it straight from the public function, so that the warning points at the user's line.
    """
    for text in dict.fromkeys(note.with_advice for note in results.reading.notes if note.warning):
        warnings.warn(text, InputWarning, stacklevel=3)


def analyse_first_look(
    study: Study, options: Options, progress: Progress, *, resample: bool
) -> FinishedResults:
    """Return the few results that the page shows first, for every rater in every cohort and subgroup.

    Its numbers are those of the whole analysis, which has the same seeded draws. Of the choices, which can
    take a minute, it needs only to know which model leads. Without `resample`, only exact limits are given.
    """
    changes: dict[str, Any] = {"aim": {}, "recalibrate": False, "training_mix": None}
    changes["replicates"] = options.replicates if resample else 0
    analyses: Sequence[Analysis] = (agreement.request_agreement,)
    if study.cases.has_reference:
        changes["metrics"] = options.metrics or (
            *_FIRST_LOOK_METRICS,
            *filter(None, [options.primary_metric]),
        )
        analyses = (_score_each_rater, score_average_readers, score_models_on_cases_read)
    study = replace(study, training_mix=None)
    context = run_analyses(analyses, study, options.model_copy(update=changes), progress, judge_winner=False)
    return replace(collect_results(context), options=options)


def _score_each_rater(context: Context) -> Iterator[Output]:
    case_sets = (
        case_set for cohort in context.scored_cohorts for case_set in cohort.case_sets if not case_set.view
    )
    for case_set in case_sets:
        for rater in case_set.cases.raters:
            if sample := case_set.get_sample(rater):
                yield build_confusion_matrix(sample, case_set.get_key(rater))
            yield from request_every_measure(case_set, rater, whole_decision_curve=False)
            if rater.role == "model":
                yield from request_confidence_curve(case_set, rater)
