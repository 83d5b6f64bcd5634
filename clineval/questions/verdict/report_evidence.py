"""Why the verdict is what it is, the checks behind it, and what would settle it.

The internal review, the appendix, the console and the page all show these same paragraphs and this table.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from clineval.questions.verdict.report_changes import describe_changes
from clineval.questions.verdict.results import Concern, Decision, Evidence, MissedMark, PassMark, name_unit
from clineval.report.blocks import Paragraph, ReportColumn, ReportTable
from clineval.report.descriptions import describe_withheld_verdicts, name_estimate_in_full
from clineval.report.numbers import MetricValue
from clineval.report.phrases import (
    Phrase,
    abridge,
    count_in_words,
    name_cohort,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, join_sentences
from clineval.results.doubts import Check, Doubt
from clineval.results.keys import Level

_PASSED, _NOT_PASSED, _ACCEPTED, _NOT_NEEDED = "Passed", "Not passed", "Accepted", "Not needed"
_MAX_CONCERNS_PER_DOUBT = 2
_MAX_COHORTS, _MAX_EXCLUSIONS, _MAX_EMPTY_ROWS = 2, 3, 2  # named in one sentence

# For the concerns that have no wording of their own.
_DOUBT_SENTENCES = {
    Doubt.TUNING_CASES: "a mark is judged only on the $cases on which the choices were made",
    Doubt.TRAINING_CASES: "a mark is judged only on $cases that are named as training or tuning",
    Doubt.PATIENTS_ACROSS_FOLDS: "some patients have $cases in more than one fold",
    Doubt.NOTHING_TESTED: "no result could have failed the marks",
    Doubt.AIM_NOT_SHOWN: "an aim could not be shown in tuning",
    Doubt.LENIENT_INTERVAL: "the interval or level that was asked for meets a mark too easily",
    Doubt.CUSTOM_METRIC: "a mark is on a custom metric, whose interval is too narrow for rare classes",
    Doubt.NO_PREDICTION: "the model has no prediction for some $cases, and if those are errors {misses}",
    Doubt.BLANK_PREDICTIONS: "some predictions are blank, and if those go against the model {misses}",
    Doubt.MISSING_DIAGNOSES: "if the {missing} without a diagnosis all go against the model, {misses}",
    Doubt.UNCLEAR_LABELS: "some labels stand only in the reference or only among the predictions. If they "
    "are no classes and go against the model, {misses}",
    Doubt.WEAK_RUN: "for a single run, {misses}",
}


# The paragraphs.


def build_verdict_paragraphs(report: Report, lead: str = "") -> Iterator[Paragraph]:
    """Yield why the verdict is what it is, what the user vouched for or changed, and what would settle it."""
    decision = report.results.get_output(Decision)
    yield Paragraph(report.write(list(_describe_decision(report))), lead=lead)
    if accepted := [Doubt[key.upper()] for key in report.results.options.accept]:
        assurances = [f"{report.words(doubt.assurance)} ({doubt.key})" for doubt in accepted]
        text = report.say("the user states that {assurances:clauses}.", assurances=assurances)
        yield Paragraph(text, lead="Accepted without evidence.")
    if changes := list(describe_changes(report)):
        yield Paragraph(report.write(changes), lead="Changed since the earlier review.")
    if decision and decision.outcome == "not yet known":
        text = join_sentences(
            report.write(list(_describe_cases_needed(report, decision))),
            *_describe_remedies(report, decision),
        )
        text = text or report.words("More $cases are needed in a group that is withheld.")
        yield Paragraph(text, lead="What would settle it.")


def _describe_decision(report: Report) -> Iterator[Phrase]:
    """Yield how the marks came out, and how many of the checks did not pass."""
    decision = report.results.get_output(Decision)
    if decision is None:
        yield Phrase("no pass marks were set, so there is nothing to decide by")
        return
    if marks := report.results.get_outputs(PassMark):
        yield describe_mark_counts(marks)
    if failed := {concern.doubt.check for concern in decision.concerns if not _is_accepted(report, concern)}:
        yield phrase("a go also needs every check to pass, and {count:word} did not", count=len(failed))
    yield from describe_withheld_verdicts(report, "pass_marks")


def _is_accepted(report: Report, concern: Concern) -> bool:
    return concern.doubt.key in report.results.options.accept


def describe_mark_counts(marks: Sequence[PassMark]) -> Phrase:
    """Say how many marks were met, not met and not settled, for whom and in which cohorts."""
    tally = Counter("not settled" if mark.is_unsettled else mark.verdict for mark in marks)
    names = dict.fromkeys(mark.actual.key.group.whole_cohort.name for mark in marks)
    cohorts = [name_cohort(name) for name in names if name]
    raters = {mark.actual.key.rater for mark in marks}
    if len(marks) == 1:
        outcome = "is not settled" if marks[0].is_unsettled else f"was {marks[0].verdict}"
        pattern = "the pass mark{whose}{where} " + outcome
    elif tally["met"] == len(marks):
        pattern = ("both" if len(marks) == 2 else "all {total:word}") + " pass marks{whose} were met{where}"
    elif len(tally) == 1:
        outcome = "settled" if marks[0].is_unsettled else "met"
        pattern = (
            ("neither of the" if len(marks) == 2 else "none of the {total:word}")
            + " pass marks{whose}{where} was "
            + outcome
        )
    else:
        pattern = "of {total:word} pass marks{whose}{where}, {counts}"
    outcomes = [outcome for outcome in ("met", "not met", "not settled") if tally[outcome]]
    return phrase(
        pattern,
        total=len(marks),
        whose=phrase(" for {who}", who=name_rater(*raters)) if len(raters) == 1 else "",
        where=phrase(" in {cohorts}", cohorts=abridge(cohorts, _MAX_COHORTS)) if cohorts else "",
        counts=[count_in_words(tally[outcome], f"was {outcome}", f"were {outcome}") for outcome in outcomes],
    )


def _describe_cases_needed(report: Report, decision: Decision) -> Iterator[Phrase]:
    """Yield what further cases would do for the marks that are not settled."""
    unsettled = [mark for mark in report.results.get_outputs(PassMark) if mark.is_unsettled]
    defined = [mark for mark in unsettled if mark.actual.is_defined]
    promising = [mark for mark in defined if mark.looks_met]
    within_reach = [mark for mark in promising if mark.more_cases is not None]
    needed_by_cohort: dict[str, int] = {}
    for mark in promising:
        name = mark.actual.key.group.whole_cohort.name
        needed_by_cohort[name] = max(needed_by_cohort.get(name, 0), mark.more_cases or 0)
    needed = [
        phrase(
            "about {cases} in {cohort}" if name else "about {cases}",
            cases=pluralize(count, "more $case"),
            cohort=name_cohort(name),
        )
        for name, count in needed_by_cohort.items()
        if count
    ]
    if needed:
        which = "the mark" if len(unsettled) == 1 else "the marks"
        if len(within_reach) < len(unsettled):
            which = "{count} of the marks"
        pattern = f"if the estimates hold, meeting {which} would take {{needed}}"
        yield phrase(pattern, count=len(within_reach), needed=abridge(needed, _MAX_COHORTS))
    if count := len(promising) - len(within_reach):
        pattern = "the estimate is so near that it would take very many more $cases, or a better model"
        yield phrase("for {marks} " + pattern, marks=pluralize(count, "mark"))
    if count := len(defined) - len(promising):
        pattern = "the estimate itself falls short, so more $cases would probably settle it as not met"
        yield phrase("for {marks} " + pattern, marks=pluralize(count, "mark"))
    if count := len(unsettled) - len(defined):
        pattern = "there is no result yet, which takes $cases that the model answers"
        yield phrase("for {marks} " + pattern, marks=pluralize(count, "mark"))
    if empty_rows := [name_estimate_in_full(report, row, row.key.rater) for row in decision.without_cases]:
        yield phrase("add $cases by which to judge {rows}", rows=abridge(empty_rows, _MAX_EMPTY_ROWS))


def _describe_remedies(report: Report, decision: Decision) -> Iterator[str]:
    """Yield what would settle each doubt that blocks a go."""
    blocking = (concern.doubt for concern in decision.concerns if not _is_accepted(report, concern))
    for doubt in dict.fromkeys(blocking):
        yield f"{report.words(doubt.remedy)}."
        if doubt.assurance:
            yield f"Or, if you have checked that {report.words(doubt.assurance)}, add --accept {doubt.key}."


# The table of checks.


def build_checks_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of the five checks that a go needs, with a sixth if some other doubt was raised."""
    decision = report.results.get_output(Decision)
    if not decision:
        return
    rows = []
    for check in Check:
        if concerns := [concern for concern in decision.concerns if concern.doubt.check is check]:
            status = _ACCEPTED if all(_is_accepted(report, concern) for concern in concerns) else _NOT_PASSED
            texts = list(_describe_concerns(report, concerns, decision.evidence))
        elif check is Check.OTHER:
            continue
        else:
            status, finding = _describe_clear_check(report, check, decision.evidence)
            texts = [report.say("{finding}.", finding=finding)]
        if check is Check.DENOMINATOR:
            texts.append(_describe_exclusions(report))
        rows.append([report.words(check.value), status, join_sentences(*texts)])
    columns = [ReportColumn(title, "left") for title in ("Check", "Result", "Evidence")]
    yield ReportTable("checks", "Checks for a go", columns, rows, numbered=False)


def _describe_concerns(report: Report, concerns: Sequence[Concern], evidence: Evidence) -> Iterator[str]:
    """Yield a sentence for each of the first concerns of each doubt."""
    for doubt in dict.fromkeys(concern.doubt for concern in concerns):
        same_doubt = [concern for concern in concerns if concern.doubt is doubt]
        for concern in same_doubt[:_MAX_CONCERNS_PER_DOUBT]:
            if concern.wording:
                yield report.render(concern.wording)
            else:
                yield report.say(
                    _DOUBT_SENTENCES[doubt] + ".",
                    misses=_describe_misses(report, concern.misses),
                    missing=pluralize(evidence.without_diagnosis, "$case"),
                )


def _compute_margin(miss: MissedMark) -> float:
    """Return how far the whole interval is on the passing side of the mark; negative if it is not."""
    row, mark = miss.mark.actual, miss.mark.mark
    return row.conf_low - mark if miss.mark.at_least else mark - row.conf_high


def _describe_run(run: Level | str | None) -> Phrase | str:
    if isinstance(run, Level):
        return phrase(" in {column} {value}", **run._asdict())
    return phrase(" in {model}", model=run) if run else ""


def _describe_misses(report: Report, misses: Sequence[MissedMark]) -> Phrase:
    """Describe the miss that falls shortest, and count the rest."""
    defined = [miss for miss in misses if miss.mark.actual.is_defined]
    if not defined:
        return Phrase("a mark is no longer met")
    worst = min(defined, key=_compute_margin)
    row = worst.mark.actual
    counts = report.style.format_fraction(row)
    pattern = "{what} is {row}{counts}{run}, against a mark of {mark}"
    return phrase(
        pattern + (" (and {others})" if len(misses) > 1 else ""),
        what=name_estimate_in_full(report, row, row.key.rater),
        row=row,
        counts=f", {counts}" if counts else "",
        run=_describe_run(worst.run),
        mark=MetricValue(worst.mark.mark, row.metric, row.is_difference),
        others=pluralize(len(misses) - 1, "more miss", "more misses"),
    )


def _describe_exclusions(report: Report) -> str:
    """Return a sentence on the exclusions that raised no doubt, if there are any."""
    exclusions = []
    for step in report.results.reading.flow:
        if step.excluded and not isinstance(step.consequence, Doubt):
            count = pluralize(step.excluded, name_unit(step))
            exclusions.append(phrase("{count} ({reason})", count=count, reason=report.render(step.wording)))
    exclusions += (
        phrase("{count} before the file was made ({reason})", count=count, reason=reason)
        for reason, count in report.results.options.excluded.items()
        if count
    )
    return report.say("left out: {items}.", items=abridge(exclusions, _MAX_EXCLUSIONS)) if exclusions else ""


def _describe_clear_check(report: Report, check: Check, evidence: Evidence) -> tuple[str, Phrase]:
    """Return the status and the evidence of a check that raised no doubt."""
    results, matching = report.results, evidence.matching
    if check is Check.NEW_PATIENTS and matching:
        tested = pluralize(matching.tested, "test patient" if matching.by_patient else "test $case")
        pattern = "none of the {tested} is among the {used} of training or tuning"
        return _PASSED, phrase(pattern, tested=tested, used=matching.used)
    if check is Check.NEW_PATIENTS:
        return _NOT_NEEDED, Phrase("there is no lock or training cohort, so there was nothing to match")
    if check is Check.LOCK and results.options.locked:
        return _PASSED, Phrase("its checksum matches its content")
    if check is Check.LOCK:
        return _NOT_NEEDED, Phrase("the choices were made here" if results.is_locked else "no lock was used")

    is_met = [mark.verdict == "met" for mark in results.get_outputs(PassMark)]
    marks = Phrase("every mark" if all(is_met) else "each mark that is met")
    if check is Check.DENOMINATOR:
        pattern = "the model gave its output for all {cases}"
        if not results.list_raters("model"):
            pattern = "{cases} were assessed"
        elif evidence.without_output:
            pattern = "the model's output is missing for {count} of {cases}"
            pattern += ", and {marks} holds with those counted" if any(is_met) else ""
        cases = pluralize(evidence.cases, "$case")
        return _PASSED, phrase(pattern, cases=cases, count=evidence.without_output, marks=marks)
    if check is Check.RUNS and not evidence.runs:
        return _NOT_NEEDED, Phrase("no mark is about a mean over runs")
    if check is Check.MISSING_DIAGNOSES and not evidence.without_diagnosis:
        return _PASSED, Phrase("no diagnosis is missing")
    if not any(is_met):
        return _NOT_NEEDED, Phrase("no mark is met, so none was tried")
    if check is Check.RUNS:
        return _PASSED, phrase("{marks} holds for each of the {count} runs", marks=marks, count=evidence.runs)
    pattern = "{marks} holds if the {cases} without a diagnosis all go against the model"
    return _PASSED, phrase(pattern, marks=marks, cases=pluralize(evidence.without_diagnosis, "$case"))
