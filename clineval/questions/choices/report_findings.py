"""What was chosen, on which patients, and what came of it."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.questions.verdict.results import Decision
from clineval.report.phrases import Phrase, clauses, counted, in_sentence, phrase, some, which_cohort, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, in_each
from clineval.results.lock import Lock, Threshold

OPERATING_POINT, NOT_SHOWN = "Operating point", "Aim not shown"
AIMS = {
    "accuracy": "an accuracy of {aim:share} among the answered",
    "set_coverage": "a coverage of {aim:share}",
    "sensitivity": "a sensitivity of {aim:share}",
    "specificity": "a specificity of {aim:share}",
    "ppv": "a PPV of {aim:share}",
}


def aim_of(threshold: Threshold) -> Phrase:
    return phrase(AIMS[threshold.metric], aim=threshold.aim)


def _made_on(report: Report, lock: Lock) -> Phrase:
    made_on = lock.made_on
    pattern = "the choices were made on {patients}" + (
        " of {cohort}, which is not a test" if made_on.cohort else ""
    )
    if report.results.options.locked:
        pattern = "the choices were made earlier, on {patients}, and are applied unchanged"
        if not report.results.one_of(Decision):  # whose checks say whether that is so
            pattern += ". This tests them only if none of those patients is here"
    return phrase(pattern, patients=counted(made_on.patients, "patient"), cohort=which_cohort(made_on.cohort))


def what_was_chosen(report: Report) -> Iterator[Phrase]:
    """For the leading model."""
    if not (lock := report.results.lock) or not report.results.is_locked:
        return
    choices, made_on, model = lock.of_lead, lock.made_on, who(lock.model)
    yield _made_on(report, lock)
    if made_on.selected_by and made_on.selected_by in [each.name for each in report.results.metrics]:
        metric = in_sentence(report.results.metric(made_on.selected_by))
        yield phrase(
            "{model} was the best of {count} by {metric}",
            model=model,
            count=made_on.candidates or 0,
            metric=metric,
        )
        model = Phrase("it")
    if (cut_off := choices.cut_off) and cut_off.value is not None:
        score = "confidence" if choices.output == "confidence" else "highest probability"
        yield phrase(
            "{model} answers when its {score} is at least {value:exact}, the cut-off for {aim}",
            model=model,
            score=score + (", once recalibrated," if choices.recalibration else ""),
            value=cut_off.value,
            aim=aim_of(cut_off),
        )
    elif choices.recalibration:
        yield phrase("the probabilities of {model} are recalibrated", model=who(lock.model))
    if any(each.value is not None for each in choices.family_cut_offs):
        yield Phrase("when unsure of the class, it may answer with a family, under the same aim")
    if choices.differential and choices.differential.value is not None:
        yield phrase("its differential is set for {aim}", aim=aim_of(choices.differential))
    if (name := choices.deciding_class) and (threshold := choices.class_thresholds[name]).value is not None:
        score = "score" if choices.output == "scores" else "probability"
        pattern = "{model} predicts {name} from a {score} of {value:exact} up, the threshold for {aim}"
        yield phrase(
            pattern, model=model, name=name, score=score, value=threshold.value, aim=aim_of(threshold)
        )
    elif count := sum(each.value is not None for each in choices.class_thresholds.values()):
        yield phrase(
            "there is a threshold for " + ("{classes}" if count == 1 else "each of {classes}"),
            classes=counted(count, "class", "classes"),
        )


def _too_few(threshold: Threshold) -> Phrase:
    ending = (
        "; that would take about {needed}" if threshold.patients_needed else ", and more are unlikely to help"
    )
    return phrase(
        "{aim} could not be shown on {patients}" + ending,
        aim=aim_of(threshold),
        patients=counted(threshold.patients, "patient"),
        needed=threshold.patients_needed or 0,
    )


def not_shown(report: Report) -> Iterator[Phrase]:
    if not (lock := report.results.lock):
        return
    yield from map(_too_few, lock.of_lead.unshown)
    thresholds = lock.of_lead.class_thresholds
    lacking = [
        name for name in report.results.classes if name in thresholds and thresholds[name].value is None
    ]
    if lock.of_lead.deciding_class:
        return
    if len(lacking) == 1:
        yield phrase("for {name}, {why}", name=lacking[0], why=_too_few(thresholds[lacking[0]]))
    elif lacking:
        needed = [thresholds[name].patients_needed for name in lacking]
        ending = "; each would take {needed} patients or more" if all(needed) else ""
        yield phrase(
            "{count} of {total} classes have no threshold, since tuning could not show their aim ({names})"
            + ending,
            count=len(lacking),
            total=len(thresholds),
            names=some(lacking, 3),
            needed=min(filter(None, needed), default=0),
        )


def operating_point(lead: Subject) -> Phrase | None:
    """The results under the choices, in one cohort."""
    lock, told = lead.results.lock, []
    if not lock or lead.rater not in lock.models:
        return None
    rate, accuracy, coverage, size = (
        lead.defined(name, view="locked") for name in ("answer_rate", "accuracy", "set_coverage", "set_size")
    )
    if lock.models[lead.rater].cut_off and rate:
        pattern = "at the cut-off it answered a share of {rate} of {cases}" + (
            ", with an accuracy of {accuracy}" if accuracy else ""
        )
        told.append(phrase(pattern, rate=rate, cases=counted(rate.cases, "case"), accuracy=accuracy or ""))
    if coverage and size:
        pattern = "its differential, of mean length {size:value}, had a coverage of {coverage}"
        told.append(phrase(pattern, size=size, coverage=coverage))
    return clauses(told)


def about_choices(report: Report) -> Iterator[Statement]:
    chosen = list(what_was_chosen(report))
    results = in_each(replace(report, cohorts=report.tests), operating_point)
    if chosen and not any(each.is_test for each in report.results.cohorts):
        results.append(Phrase("no cohort here is a test of them on new patients"))
    yield Statement(
        OPERATING_POINT,
        Priority.OPERATING_POINT,
        [*chosen, *results],
        shown_in=("cut-offs", "differentials", "class-thresholds"),
    )
    yield Statement(NOT_SHOWN, Priority.AIM_NOT_SHOWN, list(not_shown(report)), shown_in=("aims-not-shown",))
