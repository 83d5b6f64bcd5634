"""The checks behind a verdict in words: what each found, and what would settle a doubt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clineval.questions.verdict.results import Concern, Decision, Evidence, Miss, PassMark
from clineval.report.numbers import Bare
from clineval.report.phrases import Phrase, counted, phrase, some
from clineval.report.report import Report, sentences
from clineval.report.row_names import judged
from clineval.results.doubts import Check, Doubt
from clineval.results.keys import Level

PASSED, NOT_PASSED, ACCEPTED, NOT_NEEDED = "passed", "not passed", "accepted", "not needed"
_MOST_NOTES = 2  # of one doubt

# Of the doubts that no note on the input words.
_FOUND = {
    Doubt.TUNING_CASES: "a mark is judged only on the cases on which the choices were made",
    Doubt.TRAINING_CASES: "a mark is judged only on cases that are named as training or tuning",
    Doubt.PATIENTS_ACROSS_FOLDS: "some patients have cases in more than one fold",
    Doubt.NOTHING_TESTED: "no result could have failed the marks",
    Doubt.AIM_NOT_SHOWN: "an aim could not be shown in tuning",
    Doubt.LENIENT_INTERVAL: "the interval or level that was asked for meets a mark too easily",
    Doubt.NO_PREDICTION: "the model has no prediction for some cases, and if those are errors {misses}",
    Doubt.BLANK_PREDICTIONS: "some predictions are blank, and if those go against the model {misses}",
    Doubt.MISSING_DIAGNOSES: "if the {missing} without a diagnosis all go against the model, {misses}",
    Doubt.UNCLEAR_LABELS: "some labels stand only in the reference or only among the predictions. If they "
    "are no classes and go against the model, {misses}",
    Doubt.WEAK_RUN: "for a single run, {misses}",
}


class CheckRow(NamedTuple):
    check: Check
    status: str
    text: str


def _describe_run(run: Level | str | None) -> Phrase | str:
    if isinstance(run, Level):
        return phrase(" in {column} {value}", **run._asdict())
    return phrase(" in {model}", model=run) if run else ""


def _describe_misses(report: Report, misses: Sequence[Miss]) -> Phrase:
    """Tell the miss that falls shortest, and count the rest."""
    defined = [each for each in misses if each.mark.actual.defined]
    if not defined:
        return Phrase("a mark is no longer met")

    def margin(miss: Miss) -> float:
        row, mark = miss.mark.actual, miss.mark.mark
        return row.conf_low - mark if miss.mark.at_least else mark - row.conf_high

    (worst, run), others = min(defined, key=margin), len(misses) - 1
    row = worst.actual
    counts = report.style.fraction(row)
    return phrase(
        "{what} is {row}{counts}{run}, against a mark of {mark}{others}",
        what=judged(report, row, row.key.rater),
        row=row,
        counts=f", {counts}" if counts else "",
        run=_describe_run(run),
        mark=Bare(worst.mark, row.metric, row.is_difference),
        others=phrase(" (and {count})", count=counted(others, "more miss", "more misses")) if others else "",
    )


def _describe(report: Report, concern: Concern, evidence: Evidence) -> str:
    if concern.wording:
        return report.render(concern.wording)
    return report.say(
        _FOUND[concern.doubt] + ".",
        misses=_describe_misses(report, concern.misses),
        missing=counted(evidence.without_diagnosis, "case"),
    )


def _left_out(report: Report) -> Iterator[Phrase]:
    """Tell the exclusions that raised no doubt."""
    results = report.results
    steps = [
        phrase("{some} ({why})", some=counted(step.excluded, step.unit.removesuffix("s")), why=step.reason)
        for step in results.reading.flow
        if step.excluded and not isinstance(step.consequence, Doubt)
    ]
    steps += (
        phrase("{count} before the file was made ({why})", count=count, why=why)
        for why, count in results.options.excluded.items()
        if count
    )
    if steps:
        yield phrase("left out: {steps}", steps=some(steps, 3))


def _without_doubt(report: Report, check: Check, evidence: Evidence) -> tuple[str, Phrase]:
    """Return the status and the evidence of a check that raised no doubt."""
    results, matching = report.results, evidence.matching
    n_met = sum(each.verdict == "met" for each in results.all_of(PassMark))
    marks = Phrase("every mark" if n_met == len(results.all_of(PassMark)) else "each mark that is met")
    if check is Check.NEW_PATIENTS and matching:
        return PASSED, phrase(
            "none of the {tested} is among the {used} of training or tuning",
            tested=counted(matching.tested, "test patient" if matching.by_patient else "test case"),
            used=matching.used,
        )
    if check is Check.NEW_PATIENTS:
        return NOT_NEEDED, Phrase("there is no lock or training cohort, so there was nothing to match")
    if check is Check.LOCK and results.options.locked:
        return PASSED, Phrase("its checksum matches its content")
    if check is Check.LOCK:
        return NOT_NEEDED, Phrase("the choices were made here" if results.is_locked else "no lock was used")
    if check is Check.DENOMINATOR:
        pattern = "the model gave its output for all {cases}"
        if evidence.without_output:
            pattern = "the model's output is missing for {count} of {cases}"
            pattern += ", and {marks} holds with those counted" if n_met else ""
        if not results.with_role("model"):
            pattern = "{cases} were assessed"
        cases = counted(evidence.cases, "case")
        return PASSED, phrase(pattern, cases=cases, count=evidence.without_output, marks=marks)
    count = evidence.runs if check is Check.RUNS else evidence.without_diagnosis
    if not count and check is Check.RUNS:
        return NOT_NEEDED, Phrase("no mark is about a mean over runs")
    if not count:
        return PASSED, Phrase("no diagnosis is missing")
    if not n_met:
        return NOT_NEEDED, Phrase("no mark is met, so none was tried")
    if check is Check.RUNS:
        return PASSED, phrase("{marks} holds for each of the {count} runs", marks=marks, count=count)
    pattern = "{marks} holds if the {cases} without a diagnosis all go against the model"
    return PASSED, phrase(pattern, marks=marks, cases=counted(count, "case"))


def check_rows(report: Report, decision: Decision) -> Iterator[CheckRow]:
    """Yield the five checks that a go needs, and a sixth if some other doubt was raised."""
    for check in Check:
        concerns = [each for each in decision.concerns if each.doubt.check is check]
        doubts = list(dict.fromkeys(each.doubt for each in concerns))
        told: list[str] = []
        for doubt in doubts:
            own = [each for each in concerns if each.doubt is doubt]
            told += (_describe(report, each, decision.evidence) for each in own[:_MOST_NOTES])
        if doubts:
            is_accepted = all(doubt.key in report.results.options.accept for doubt in doubts)
            status = ACCEPTED if is_accepted else NOT_PASSED
        elif check is Check.OTHER:
            continue
        else:
            status, found = _without_doubt(report, check, decision.evidence)
            told.append(report.say("{found}.", found=found))
        if check is Check.DENOMINATOR:
            told += (report.say("{each}.", each=each) for each in _left_out(report))
        yield CheckRow(check, status, sentences(*told))


def remedies(report: Report, decision: Decision) -> Iterator[str]:
    """Yield what would settle each doubt that blocks a go."""
    for doubt in dict.fromkeys(each.doubt for each in decision.concerns):
        if doubt.key in report.results.options.accept:
            continue
        other = f" Or, if you have checked that {doubt.assurance}, add --accept {doubt.key}."
        yield f"{doubt.remedy}.{other if doubt.assurance else ''}"


def assurances(report: Report) -> list[Phrase]:
    """Return what the user vouched for, with the option `accept`."""
    accepted = [Doubt[key.upper()] for key in report.results.options.accept]
    return [Phrase(f"{doubt.assurance} ({doubt.key})") for doubt in accepted]
