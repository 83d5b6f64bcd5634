"""Sentences on what was chosen, on how it did in the test cohorts, and on aims that were not shown."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.verdict.results import Decision
from clineval.report.findings import Priority, Statement, add_value, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    abridge,
    count_in_words,
    name_cohort,
    name_estimate,
    name_metric,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.results.lock import Lock, ModelChoices, Threshold

OPERATING_POINT_TOPIC = "Operating point"
AIM_NOT_SHOWN_TOPIC = "Aim not shown"

_AIM_PATTERNS = {
    "accuracy": "an accuracy of {aim:share} on answered $cases",
    "set_coverage": "a coverage of {aim:share}",
    "sensitivity": "a sensitivity of {aim:share}",
    "specificity": "a specificity of {aim:share}",
    "ppv": "a PPV of {aim:share}",
}


def describe_aim(threshold: Threshold) -> Phrase:
    """Return an aim within a sentence, such as "a coverage of 0.95"."""
    return phrase(_AIM_PATTERNS[threshold.metric], aim=threshold.aim)


def select_thresholds(choices: ModelChoices, classes: Sequence[str]) -> dict[str, Threshold]:
    """Return the thresholds of those of these classes that have an aim, in the order given."""
    return {label: choices.class_thresholds[label] for label in classes if label in choices.class_thresholds}


def _describe_tuning_patients(report: Report, lock: Lock) -> Phrase:
    made_on = lock.made_on
    if report.results.options.locked:
        pattern = "the choices were made earlier, on {patients}, and applied unchanged"
        if not report.results.get_output(Decision):  # whose checks say whether that is so
            pattern += ". They are tested here only if none of those patients is included"
    else:
        pattern = "the choices were made on {patients}"
        if made_on.cohort:
            pattern += " in {cohort}"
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
            "{model} predicts {label} at a {score} of {value:exact} or more, a threshold chosen for {aim}",
            model=model,
            label=label,
            score="score" if choices.output == "scores" else "probability",
            value=shown[label],
            aim=describe_aim(choices.class_thresholds[label]),
        )
    elif shown:
        classes = "{classes}" if len(shown) == 1 else "each of {classes}"
        yield phrase(
            "there is a threshold for " + classes, classes=count_in_words(len(shown), "class", "classes")
        )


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
            "the best of {count:word} models by {metric} was {model}",
            model=model,
            count=made_on.candidates or 0,
            metric=name_metric(report.results.get_metric(made_on.selected_by)),
        )
        model = Phrase("it")
    if choices.cut_off and choices.cut_off.value is not None:
        recalibrated = "recalibrated " if choices.recalibration else ""
        yield phrase(
            "{model} answers when its {score} is at least {value:exact}, a cut-off chosen for {aim}",
            model=model,
            score="confidence" if choices.output == "confidence" else f"highest {recalibrated}probability",
            value=choices.cut_off.value,
            aim=describe_aim(choices.cut_off),
        )
    elif choices.recalibration:
        yield phrase("the probabilities of {model} are recalibrated", model=name_rater(lock.model))
    if any(cut_off.value is not None for cut_off in choices.family_cut_offs):
        yield Phrase("when unsure of the class, it may answer with a family, under the same aim")
    if choices.differential and choices.differential.value is not None:
        yield phrase("its differential diagnosis was set for {aim}", aim=describe_aim(choices.differential))
    yield from _describe_class_thresholds(choices, model)


def _describe_shortfall(threshold: Threshold) -> Phrase:
    needed = threshold.patients_needed or 0
    ending = ", and would need about {needed}" if needed else ", and more are unlikely to help"
    return phrase(
        "{aim} could not be shown on {patients}" + ending,
        aim=describe_aim(threshold),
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
    thresholds = select_thresholds(choices, report.results.classes)
    labels = [label for label, threshold in thresholds.items() if threshold.value is None]
    if len(labels) == 1:
        yield phrase("for {label}, {why}", label=labels[0], why=_describe_shortfall(thresholds[labels[0]]))
    elif labels:
        needed = [thresholds[label].patients_needed or 0 for label in labels]
        total = len(choices.class_thresholds)
        pattern = (
            "{count} of {total:word} classes have no threshold"
            if len(labels) < total
            else "no class has a threshold"
        )
        pattern += ", since tuning could not show their aim ({names})"
        if all(needed):
            pattern += ". Each would need {needed} patients or more"
        yield phrase(pattern, count=len(labels), total=total, names=abridge(labels, 3), needed=min(needed))


def _describe_outcomes(lead: Subject) -> Iterator[Phrase]:
    """Yield the sentences on a model's results under its choices in one cohort."""
    lock = lead.results.lock
    if not lock or lead.rater not in lock.models:
        return
    get = partial(lead.get_defined, view="locked")
    if lock.models[lead.rater].cut_off and (rate := get("answer_rate")):
        claim = phrase(
            "at the locked confidence cut-off, the answer rate of {who} was", who=name_rater(lead.rater)
        )
        yield add_value(claim, phrase("{rate:counted}", rate=rate))
        if accuracy := get("accuracy"):
            yield add_value(
                Phrase("accuracy on the answered $cases was"), phrase("{row:counted}", row=accuracy)
            )
    label = lock.models[lead.rater].deciding_class
    for metric in ("sensitivity", "specificity"):
        if label and (row := get(metric, label=label)):
            claim = phrase("at the locked threshold, {what} was", what=name_estimate(row))
            yield add_value(claim, phrase("{row:counted}", row=row))
    coverage, size = get("set_coverage"), get("set_size")
    if coverage and size:
        value = phrase("{coverage} at a mean length of {size:value}", coverage=coverage, size=size)
        yield add_value(Phrase("the coverage of the differential was"), value)


def describe_operating_point(report: Report) -> list[Phrase]:
    """Return the sentences on the leading model's results under its choices, in the test cohorts."""
    return describe_each_cohort(report.of_tests, _describe_outcomes)


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentences that open the section."""
    return describe_operating_point(report)[:2]


def describe_choices(report: Report) -> Iterator[Statement]:
    """Yield the findings on what was chosen and how it did, and on the aims that could not be shown."""
    sentences = list(describe_lock(report))
    is_untested = sentences and not any(cohort.is_test for cohort in report.results.cohorts)
    sentences += describe_operating_point(report)
    if is_untested:
        sentences.append(Phrase("no cohort here tests these choices on new patients"))
    exhibits = ("cut-offs", "differentials", "class-thresholds")
    yield Statement(OPERATING_POINT_TOPIC, Priority.OPERATING_POINT, sentences, shown_in=exhibits)
    not_shown = list(describe_aims_not_shown(report))
    yield Statement(AIM_NOT_SHOWN_TOPIC, Priority.AIM_NOT_SHOWN, not_shown, shown_in=("aims-not-shown",))
