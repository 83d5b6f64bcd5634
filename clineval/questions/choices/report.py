"""Report what was chosen, and the results at the cut-off, by family, at thresholds and as differentials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from clineval.questions.choices.results import DifferentialPair
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import Block, Paragraph, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, build_share_cell
from clineval.report.findings import Priority, Statement, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    abridge,
    format_marked_cohort,
    join_clauses,
    name_cohort,
    name_metric,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    Row,
    RowSource,
    tabulate_across,
    tabulate_down,
    tabulate_rows,
)
from clineval.results.finished import Cohort
from clineval.results.keys import View, name_family_view
from clineval.results.lock import Lock, ModelChoices, Threshold

OPERATING_POINT_TOPIC = "Operating point"
AIM_NOT_SHOWN_TOPIC = "Aim not shown"

_AIM_PATTERNS = {
    "accuracy": "an accuracy of {aim:share} among the answered",
    "set_coverage": "a coverage of {aim:share}",
    "sensitivity": "a sensitivity of {aim:share}",
    "specificity": "a specificity of {aim:share}",
    "ppv": "a PPV of {aim:share}",
}
_DIFFERENTIAL_METRICS = (
    "set_coverage",
    "top_k_coverage",
    "rare_set_coverage",
    "rare_top_k_coverage",
    "set_size",
    "single_set_rate",
)
_CUT_OFF_COLUMNS = (MeasureColumns("cut_off", ["exact"]), MeasureColumns("answer_rate", COUNTED))
_CLASS_COVERAGE_COLUMNS = (
    MeasureColumns("set_coverage", ["fraction"], "n/N"),
    MeasureColumns("set_coverage", title="Coverage"),
    MeasureColumns("top_k_coverage", title="Top-k"),
)
_COHORTS_PER_TABLE = 3
_COHORTS_PER_CLASS_TABLE = 2
_MOST_PAIRS = 12  # over all cohorts
_FEWEST_PAIRS_PER_COHORT = 3

ANGELOPOULOS_2021 = (
    "Angelopoulos AN, Bates S, Candès EJ, Jordan MI, Lei L. Learn then test: calibrating predictive "
    "algorithms to achieve risk control. arXiv:2110.01052; 2021."
)
DING_2025 = (
    "Ding T, Fermanian JB, Salmon J. Conformal prediction for long-tailed classification. "
    "arXiv:2507.06867; 2025."
)
VOVK_2012 = (
    "Vovk V. Conditional validity of inductive conformal predictors. Proc Mach Learn Res 2012;25:475–90."
)
WIENS_2003 = (
    "Wiens BL. A fixed sequence Bonferroni procedure for testing multiple endpoints. Pharm Stat 2003;2:211–5."
)


def _describe_aim(threshold: Threshold) -> Phrase:
    return phrase(_AIM_PATTERNS[threshold.metric], aim=threshold.aim)


def describe_answered_count(report: Report) -> str:
    """Return the footnote on how answered cases are counted over runs, or nothing if there are no runs."""
    return (
        report.words("With runs, n counts the $cases that any run answered.")
        if report.models_with_runs
        else ""
    )


def _build_model_rows(report: Report, cohort: Cohort, models: Sequence[str]) -> tuple[str, list[RowSource]]:
    """Return a cohort's subhead, and a row for each model under its choices."""
    rows = [
        RowSource(
            [report.title_of_rater(model)], partial(report.get_subject(cohort, model).get, view="locked")
        )
        for model in models
    ]
    return format_marked_cohort(cohort), rows


def _build_cut_off_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    cut_offs = {model: choices.cut_off for model, choices in lock.models.items() if choices.cut_off}
    groups = [_build_model_rows(report, cohort, list(cut_offs)) for cohort in report.cohorts]
    measures = [
        *_CUT_OFF_COLUMNS,
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered"),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy, answered"),
    ]
    distinct_aims = {cut_off.aim: _describe_aim(cut_off) for cut_off in cut_offs.values()}
    text = report.say(
        "a model answers when its highest probability reaches its cut-off, which was set for {aims}. "
        "Balanced accuracy is over the classes that have an answered $case.",
        aims=list(distinct_aims.values()),
    )
    caption = Caption("cut-offs", "Results at the cut-off", text, describe_answered_count(report))
    return tabulate_across(report, caption, ["Model"], groups, measures)


def _build_family_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    n_levels = len(lock.lead_choices.family_cut_offs)
    if not n_levels:
        return
    titles: dict[View, str] = {"locked": "The class"}
    for index in range(n_levels):
        title = f"A family of level {index + 1}" if n_levels > 1 else "A family"
        titles[name_family_view(index, locked=True)] = title
    titles["locked_any"] = "Any of these"
    groups = []
    for cohort in report.cohorts:
        lead = report.get_subject(cohort, lock.model)
        rows = [RowSource([title], partial(lead.get, view=view)) for view, title in titles.items()]
        groups.append((format_marked_cohort(cohort), rows))
    measures = [*_CUT_OFF_COLUMNS, MeasureColumns("accuracy", COUNTED, "Right")]
    text = report.say(
        "where {who} is unsure of the class, it answers with the smallest family whose probability reaches "
        "that level's cut-off. Such an answer is right if the family holds the true class.",
        who=name_rater(lock.model),
    )
    footnote = describe_answered_count(report)
    caption = Caption("family-answers", "Answers with a family", text, footnote, expects=("cohorts",))
    yield from tabulate_across(report, caption, ["Answered with"], groups, measures)


def _build_differential_tables(report: Report, lock: Lock, threshold: Threshold) -> Iterator[ReportTable]:
    """Yield the leading model's differentials in every cohort, beside top-k lists of the same mean length."""
    leads = report.name_subjects((cohort, lock.model) for cohort in report.cohorts)
    text = report.say(
        "the differentials of {whose}, set for {aim} over all $cases. Top-k gives every $case the same "
        "number of classes, with the same mean. Rare classes are the third with the fewest $cases.",
        whose=report.describe_subjects(leads),
        aim=_describe_aim(threshold),
    )
    caption = Caption("differentials", "Differential diagnoses", text, expects=())
    sources = [(lead.name, partial(lead.get, view="locked")) for lead in leads]
    for start in range(0, len(sources), _COHORTS_PER_TABLE):
        yield from tabulate_down(
            report, caption, _DIFFERENTIAL_METRICS, sources[start : start + _COHORTS_PER_TABLE]
        )


def _build_pair_table(report: Report, leads: Sequence[Subject]) -> Iterator[ReportTable]:
    rows: list[Row] = []
    for lead in leads:
        place = lead.get_key("locked")
        pairs = [pair for pair in report.results.get_outputs(DifferentialPair) if pair.key == place]
        rows.append(Subhead(lead.name))
        for pair in pairs[: max(_FEWEST_PAIRS_PER_COHORT, _MOST_PAIRS // len(leads))]:
            shares = build_share_cell(report, pair.of_lists), build_share_cell(report, pair.holds_truth)
            rows.append([pair.first, pair.second, *shares])
    columns = [
        ReportColumn("Class", "left"),
        ReportColumn("With", "left"),
        ReportColumn("Differentials that hold both"),
        ReportColumn("Of those, one is the true class"),
    ]
    text = join_sentences(
        report.say(
            "the pairs that {whose} most often lists together.", whose=report.describe_subjects(leads)
        ),
        report.describe_runs("{its} counts are means over runs."),
    )
    return tabulate_rows(
        report, Caption("pairs", "Classes that travel together", text, expects=()), columns, rows
    )


def _build_class_coverage_table(report: Report, leads: Sequence[Subject]) -> Iterator[ReportTable]:
    measures = [
        replace(column, keys=lead.keys | {"view": "locked"}, spanner=lead.name)
        for lead in leads
        for column in _CLASS_COVERAGE_COLUMNS
    ]
    present = {label for lead in leads for label in lead.cohort.size.classes}
    labels = [label for label in report.classes if label in present]
    rows = [RowSource([label], partial(leads[0].get, label=label)) for label in labels]
    text = report.say(
        "how often a class's own $cases had it in their differential, for {whose}, beside top-k of the "
        "same mean length. The guarantee is not for single classes.",
        whose=report.describe_subjects(leads),
    )
    caption = Caption("class-differentials", "Coverage by class", text, expects=("classes",))
    return tabulate_across(report, caption, ["Class"], [("", rows)], measures)


def _build_model_differentials_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    models = [model for model, choices in lock.models.items() if choices.differential]
    if len(models) < 2:
        return
    groups = [_build_model_rows(report, cohort, models) for cohort in report.test_cohorts]
    measures = [
        MeasureColumns("set_coverage", COUNTED),
        *map(MeasureColumns, ("rare_set_coverage", "set_size", "single_set_rate")),
    ]
    title = "Differential diagnoses of each model"
    caption = Caption("model-differentials", title, "Each under its own threshold.")
    yield from tabulate_across(report, caption, ["Model"], groups, measures)


def _format_aim(report: Report, threshold: Threshold) -> str:
    return f"{report.title_of(threshold.metric)} {report.style.format_exact(threshold.aim, is_share=True)}"


def _build_class_threshold_table(
    report: Report, thresholds: Mapping[str, Threshold], leads: Sequence[Subject]
) -> Iterator[ReportTable]:
    """Yield the results of each class that has a threshold. An aim that all share goes into the caption."""
    aims = {label: _format_aim(report, threshold) for label, threshold in thresholds.items()}
    has_one_aim = len(set(aims.values())) == 1
    stubs = {
        label: [label] if has_one_aim else [label, aims[label]]
        for label, threshold in thresholds.items()
        if threshold.value is not None
    }
    groups = []
    for lead in leads:
        rows = [RowSource(stubs[label], partial(lead.get, label=label, view="locked")) for label in stubs]
        groups.append((lead.name, rows))
    measures = [
        MeasureColumns("cut_off", ["exact"], "Threshold"),
        *(MeasureColumns(metric, COUNTED) for metric in ("sensitivity", "specificity", "ppv")),
    ]
    text = report.say(
        "results of {whose}. $A_case counts for every class whose threshold it reaches, whether or not "
        "the model answers.",
        whose=report.describe_subjects(leads),
    )
    if has_one_aim:
        aim = _describe_aim(next(iter(thresholds.values())))
        text = join_sentences(text, report.say("each was set for {aim}.", aim=aim))
    caption = Caption("class-thresholds", "Each class at its own threshold", text, expects=("cohorts",))
    return tabulate_across(report, caption, ["Class"] if has_one_aim else ["Class", "Aim"], groups, measures)


def _build_aims_not_shown_table(report: Report, thresholds: Mapping[str, Threshold]) -> Iterator[ReportTable]:
    rows: list[Row] = []
    for label, threshold in thresholds.items():
        if threshold.value is None:
            needed = threshold.patients_needed or "More are unlikely to help"
            rows.append([label, _format_aim(report, threshold), threshold.patients, needed])
    columns = [ReportColumn("Class", "left"), ReportColumn("Aim", "left")]
    columns += [ReportColumn("Patients in tuning"), ReportColumn("Needed, about")]
    text = (
        "These classes have no threshold. Patients are those of the class for a sensitivity, those outside "
        "it for a specificity, and all for a PPV."
    )
    caption = Caption("aims-not-shown", "Aims that could not be shown", text, expects=())
    return tabulate_rows(report, caption, columns, rows)


def _build_blocks(report: Report) -> Iterator[Block]:
    lock = report.results.lock
    if not lock or not report.results.is_locked:
        return
    choices = lock.lead_choices
    leads = report.name_subjects((cohort, lock.model) for cohort in report.test_cohorts)
    yield Paragraph(report.say("{choices:sentences}", choices=list(describe_lock(report))))
    yield from _build_cut_off_table(report, lock)
    yield from _build_family_table(report, lock)
    if choices.differential and choices.differential.value is not None:
        yield from _build_differential_tables(report, lock, choices.differential)
        yield from _build_pair_table(report, leads)
        for start in range(0, len(leads), _COHORTS_PER_CLASS_TABLE):
            yield from _build_class_coverage_table(report, leads[start : start + _COHORTS_PER_CLASS_TABLE])
    yield from _build_model_differentials_table(report, lock)
    thresholds = _select_thresholds(choices, report.classes)
    yield from _build_class_threshold_table(report, thresholds, leads)
    yield from _build_aims_not_shown_table(report, thresholds)


def _select_thresholds(choices: ModelChoices, classes: Sequence[str]) -> dict[str, Threshold]:
    """Return the thresholds of those of these classes that have an aim, in the order given."""
    return {label: choices.class_thresholds[label] for label in classes if label in choices.class_thresholds}


def build_choices_section(report: Report) -> Iterator[Block]:
    """Yield the section on the locked choices and their results, if there are any."""
    return add_heading("Locked choices", _build_blocks(report))


def _describe_tuning_patients(report: Report, lock: Lock) -> Phrase:
    made_on = lock.made_on
    if report.results.options.locked:
        pattern = "the choices were made earlier, on {patients}, and are applied unchanged"
        if not report.results.get_output(Decision):  # whose checks say whether that is so
            pattern += ". This tests them only if none of those patients is here"
    else:
        pattern = "the choices were made on {patients}"
        if made_on.cohort:
            pattern += " of {cohort}, which is not a test"
    return phrase(
        pattern, patients=pluralize(made_on.patients, "patient"), cohort=name_cohort(made_on.cohort)
    )


def _describe_class_thresholds(choices: ModelChoices, model: Phrase) -> Iterator[Phrase]:
    shown = {
        label: threshold.value
        for label, threshold in choices.class_thresholds.items()
        if threshold.value is not None
    }
    label = choices.deciding_class
    if label and label in shown:
        yield phrase(
            "{model} predicts {label} from a {score} of {value:exact} up, the threshold for {aim}",
            model=model,
            label=label,
            score="score" if choices.output == "scores" else "probability",
            value=shown[label],
            aim=_describe_aim(choices.class_thresholds[label]),
        )
    elif shown:
        classes = "{classes}" if len(shown) == 1 else "each of {classes}"
        yield phrase("there is a threshold for " + classes, classes=pluralize(len(shown), "class", "classes"))


def describe_lock(report: Report) -> Iterator[Phrase]:
    """Yield a sentence on where the choices were made, and one for each choice of the leading model."""
    lock = report.results.lock
    if not lock or not report.results.is_locked:
        return
    yield _describe_tuning_patients(report, lock)
    choices, made_on = lock.lead_choices, lock.made_on
    model = name_rater(lock.model)
    if made_on.selected_by and any(metric.name == made_on.selected_by for metric in report.results.metrics):
        yield phrase(
            "{model} was the best of {count} by {metric}",
            model=model,
            count=made_on.candidates or 0,
            metric=name_metric(report.results.get_metric(made_on.selected_by)),
        )
        model = Phrase("it")
    if choices.cut_off and choices.cut_off.value is not None:
        yield phrase(
            "{model} answers when its {score}{recalibrated} is at least {value:exact}, the cut-off for {aim}",
            model=model,
            score="confidence" if choices.output == "confidence" else "highest probability",
            recalibrated=", once recalibrated," if choices.recalibration else "",
            value=choices.cut_off.value,
            aim=_describe_aim(choices.cut_off),
        )
    elif choices.recalibration:
        yield phrase("the probabilities of {model} are recalibrated", model=name_rater(lock.model))
    if any(cut_off.value is not None for cut_off in choices.family_cut_offs):
        yield Phrase("when unsure of the class, it may answer with a family, under the same aim")
    if choices.differential and choices.differential.value is not None:
        yield phrase("its differential is set for {aim}", aim=_describe_aim(choices.differential))
    yield from _describe_class_thresholds(choices, model)


def _describe_shortfall(threshold: Threshold) -> Phrase:
    needed = threshold.patients_needed or 0
    ending = "; that would take about {needed}" if needed else ", and more are unlikely to help"
    return phrase(
        "{aim} could not be shown on {patients}" + ending,
        aim=_describe_aim(threshold),
        patients=pluralize(threshold.patients, "patient"),
        needed=needed,
    )


def describe_aims_not_shown(report: Report) -> Iterator[Phrase]:
    """Yield sentences on the aims of the leading model that tuning could not show."""
    if not report.results.lock:
        return
    choices = report.results.lock.lead_choices
    yield from map(_describe_shortfall, choices.unshown_thresholds)
    if choices.deciding_class:  # its aim is among those above
        return
    thresholds = _select_thresholds(choices, report.results.classes)
    labels = [label for label, threshold in thresholds.items() if threshold.value is None]
    if len(labels) == 1:
        yield phrase("for {label}, {why}", label=labels[0], why=_describe_shortfall(thresholds[labels[0]]))
    elif labels:
        needed = [thresholds[label].patients_needed or 0 for label in labels]
        pattern = (
            "{count} of {total} classes have no threshold, since tuning could not show their aim ({names})"
        )
        if all(needed):
            pattern += "; each would take {needed} patients or more"
        total = len(choices.class_thresholds)
        yield phrase(pattern, count=len(labels), total=total, names=abridge(labels, 3), needed=min(needed))


def describe_operating_point(lead: Subject) -> Phrase | None:
    """Return the sentence on a model's results under its choices in one cohort, if it has any."""
    lock = lead.results.lock
    if not lock or lead.rater not in lock.models:
        return None
    get = partial(lead.get_defined, view="locked")
    parts = []
    rate, accuracy = get("answer_rate"), get("accuracy")
    if lock.models[lead.rater].cut_off and rate:
        pattern = "at the cut-off it answered a share of {rate} of {cases}"
        if accuracy:
            pattern += ", with an accuracy of {accuracy}"
        parts.append(
            phrase(pattern, rate=rate, cases=pluralize(rate.cases, "$case"), accuracy=accuracy or "")
        )
    coverage, size = get("set_coverage"), get("set_size")
    if coverage and size:
        pattern = "its differential, of mean length {size:value}, had a coverage of {coverage}"
        parts.append(phrase(pattern, size=size, coverage=coverage))
    return join_clauses(parts)


def describe_choices(report: Report) -> Iterator[Statement]:
    """Yield the findings on what was chosen and how it did, and on the aims that could not be shown."""
    choices = list(describe_lock(report))
    outcomes = describe_each_cohort(replace(report, cohorts=report.test_cohorts), describe_operating_point)
    if choices and not any(cohort.is_test for cohort in report.results.cohorts):
        outcomes.append(Phrase("no cohort here is a test of them on new patients"))
    exhibits = ("cut-offs", "differentials", "class-thresholds")
    yield Statement(OPERATING_POINT_TOPIC, Priority.OPERATING_POINT, choices + outcomes, shown_in=exhibits)
    not_shown = list(describe_aims_not_shown(report))
    yield Statement(AIM_NOT_SHOWN_TOPIC, Priority.AIM_NOT_SHOWN, not_shown, shown_in=("aims-not-shown",))


def describe_choice_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on where the choices were made, and how each threshold was set."""
    lock = report.results.lock
    if not lock:
        return
    if report.results.options.locked:
        pattern = "every choice was made earlier, on {count} patients, and applied unchanged."
        yield report.say(pattern, count=lock.made_on.patients)
    elif len(report.cohorts) > 1:
        yield report.say("every choice was made on {cohort} alone.", cohort=name_cohort(lock.made_on.cohort))
    models = lock.models.values()
    metrics: set[str] = set()
    for model in models:
        thresholds = [model.cut_off, model.differential, *model.class_thresholds.values()]
        metrics.update(threshold.metric for threshold in thresholds if threshold)
    if not metrics:
        return
    yield report.words(
        f"Each aim was to hold with {report.style.format_exact(100 * lock.level)}% confidence for patients "
        "like those of the tuning cohort, by exact binomial tests in which the $cases of one patient "
        "counted as fully correlated. That confidence is for each aim by itself."
    )
    if any(model.runs > 1 for model in models):
        yield "The runs of a model shared its thresholds, which were set on all their predictions."
    if any(model.recalibration and model.recalibration.power for model in models):
        yield "Thresholds were set on the cross-fitted probabilities."
    if metrics & {"accuracy", "ppv"}:
        yield (
            "For an accuracy or a PPV, cut-offs were tested from the highest down "
            f"{cite(ANGELOPOULOS_2021)}, with the error shared among several starting points "
            f"{cite(WIENS_2003)}, and the lowest that passed was kept."
        )
    if any(model.family_cut_offs for model in models):
        yield report.words(
            "The cut-off for a family was set likewise, on the $cases that the finer levels left unanswered."
        )
    if metrics & {"sensitivity", "specificity"}:
        yield (
            "For a sensitivity or a specificity, the threshold is the last at which the lower limit reached "
            "the aim."
        )
    if "set_coverage" in metrics:
        yield report.words(
            "A differential is a split-conformal set that holds the most probable class, and each class "
            "whose probability over its mean probability in the tuning cohort reaches one threshold (after "
            f"Ding et al. {cite(DING_2025)}). That threshold is the last at which the lower limit of "
            f"coverage reached the aim {cite(VOVK_2012)}. The guarantee is over all $cases, and not for "
            "each class."
        )
    yield "The intervals treat the choices as given."
