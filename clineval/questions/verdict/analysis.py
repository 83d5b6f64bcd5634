"""The one decision: go needs every mark met, and no doubt that blocks it."""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.core.labels import format_count
from clineval.engine.cohorts import rows_of
from clineval.engine.context import Context
from clineval.inputs.independence import is_far_worse
from clineval.questions.verdict.analysis_marks import judge_marks
from clineval.questions.verdict.analysis_stress import Stress
from clineval.questions.verdict.analysis_worst_outputs import count_gaps
from clineval.questions.verdict.results import Concern, Decision, Evidence, Outcome, PassMark
from clineval.results.doubts import Doubt
from clineval.results.findings import Finding
from clineval.results.keys import Group

LEAST_LEVEL = 0.9
_FEWEST_UNJUDGED = 5  # fewer cases may well all be wrong by chance


def _declared_concerns(context: Context, marks: Sequence[PassMark]) -> Iterator[Concern]:
    """Yield one for each note, exclusion and finding whose consequence is to block a go."""
    for note in context.study.notes:
        if isinstance(note.consequence, Doubt):
            yield Concern(note.consequence, note.in_print or note.wording)
    for step in context.study.flow:
        if isinstance(step.consequence, Doubt):
            yield Concern(
                step.consequence, f"Left out: {step.excluded:,} of the {step.unit} ({step.wording})."
            )
    judged = {(each.actual.key.rater, each.actual.key.group.whole_cohort) for each in marks}
    for finding in context.outputs(Finding):
        doubt = finding.kind.consequence
        if isinstance(doubt, Doubt) and (finding.rater, finding.group.whole_cohort) in judged:
            yield Concern(doubt)


def _untested_marks(context: Context, marks: Sequence[PassMark]) -> Iterator[Concern]:
    """Yield a concern for each mark that is judged on training or tuning cases, and on no test cohort."""
    tuning = [each.group for each in context.cohorts if each.is_tuning]

    def is_test(group: Group | None) -> bool:
        cohort = group and group.whole_cohort
        return cohort is not None and cohort not in tuning and cohort.name not in context.study.not_tests

    keys = [each.actual.key for each in marks]
    in_any_cohort = {key: key._replace(group=key.group._replace(cohort=None)) for key in keys}
    tested = {in_any_cohort[key] for key in keys if is_test(key.group) or is_test(key.minus_group)}
    for key in keys:
        if in_any_cohort[key] not in tested:
            yield Concern(Doubt.TUNING_CASES if key.group.whole_cohort in tuning else Doubt.TRAINING_CASES)


def _unjudged_cases(context: Context, marks: Sequence[PassMark]) -> Iterator[Concern]:
    """Yield concerns about the cohorts and subgroups that no mark is about.

    They may collect the model's errors, or be a training cohort under another name.
    """
    cases = context.study.cases
    model = next((each for each in cases.raters if each.name == marks[0].actual.key.rater), cases.raters[0])
    scored, is_right = model.given & (cases.truth >= 0), model.calls == cases.truth
    keys = [each.actual.key for each in marks]
    judged = np.any([rows_of(cases, group) for key in keys for group in (key.group, key.minus_group)], axis=0)
    for cohort in context.scored:
        own = rows_of(cases, cohort.group)
        if cohort.is_tuning or cohort.group.name in context.study.not_tests:
            continue
        if not (own & judged).any() and np.isin(cases.patient[own], cases.patient[judged]).any():
            yield Concern(
                Doubt.UNMATCHED_PATIENTS, "The test shares patients with a cohort that has no mark."
            )
        rows = scored & own & ~judged
        if rows.sum() >= _FEWEST_UNJUDGED and is_far_worse(
            is_right[rows].mean(), is_right[scored & judged].mean()
        ):
            text = (
                f"The model does far worse on {format_count(int(rows.sum()), 'case')} that no mark is about."
            )
            yield Concern(Doubt.EXCLUSIONS, text)


def _concerns_of_settings(context: Context, marks: Sequence[PassMark]) -> Iterator[Concern]:
    options, lock = context.options, context.choices.lock
    if len(context.study.cases.classes) < 2 or not any(each.can_fail for each in marks):
        yield Concern(Doubt.NOTHING_TESTED)
    if lock and lock.of_lead.unshown:
        yield Concern(Doubt.AIM_NOT_SHOWN)
    if options.interval == "percentile" or options.level < LEAST_LEVEL:
        yield Concern(Doubt.LENIENT_INTERVAL)


def _gather_evidence(context: Context, stress: Stress) -> Evidence:
    cases, marks = context.study.cases, stress.marks
    groups = {each.actual.key.group.whole_cohort for each in marks}
    rows = np.any([rows_of(cases, group) for group in groups], axis=0)
    models = {rater for rater in map(stress.rater_of, marks) if rater and rater.role == "model"}
    gaps = stress.gaps(absent=True, blank=True)
    return Evidence(
        context.study.matching,
        cases=int(rows.sum()),
        without_output=max((count_gaps(model, rows, gaps) for model in models), default=0),
        without_diagnosis=int(np.count_nonzero(cases.truth[rows] < 0)) if cases.has_reference else 0,
        runs=max(len(stress.runs_of(mark)) for mark in marks),
    )


def decide(context: Context) -> Iterator[PassMark | Decision]:
    """Yield each pass mark as judged, and then the decision."""
    marks, lacking = judge_marks(context)
    if not marks:
        return
    yield from marks
    stress = Stress(context, marks)
    raised = [
        *_untested_marks(context, marks),
        *_declared_concerns(context, marks),
        *_unjudged_cases(context, marks),
        *_concerns_of_settings(context, marks),
    ]
    concerns = (*dict.fromkeys(raised), *stress.concerns())
    is_blocked = any(each.doubt.key not in context.options.accept for each in concerns)
    verdicts = {each.verdict for each in marks}
    outcome: Outcome = "no go" if "not met" in verdicts else "not yet known"
    if verdicts == {"met"} and not lacking and not is_blocked:
        outcome = "go"
    yield Decision(outcome, _gather_evidence(context, stress), concerns, tuple(lacking))
