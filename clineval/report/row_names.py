"""Any row of the results in words, for a claim or a pass mark."""

from clineval.report.phrases import Phrase, phrase, what, which_cohort, who
from clineval.report.report import Report
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate
from clineval.results.keys import LONE_MODEL, REFERRED_BY, Group, View, family_view

_VIEWS: dict[View, str] = {
    "ensemble": "of the ensemble",
    "answered": "among the answered",
    "read": "on the cases read",
    "target": "under the target mix",
    "recalibrated": "after recalibration",
    "refitted": "after refitting",
    "least_cost": "of the least costly predictions",
    "no_reference": "without a reference diagnosis",
    "unknown": "where no diagnosis was reached",
    "worst_case": "at worst",
    "best_case": "at best",
    "candidates": "among the candidates",
    "bias_corrected": "corrected for the choice",
    "model_right": "where the model was right",
    "model_wrong": "where the model was wrong",
    "model_no_call": "where the model gave no answer",
    "both_ways": "on the cases read both ways",
    "locked_all": "as locked",
    "locked_any": "with a class or a family",
}
_UNDER_A_CHOICE = {
    CaveatKind.AMONG_THE_ANSWERED: "among the answered",
    CaveatKind.BOTH_ANSWERED: "where both answered",
    CaveatKind.AT_CLASS_THRESHOLD: "at its threshold",
}


def _view(report: Report, row: Estimate) -> str:
    view, results = row.key.view, report.results
    if view == "locked":
        is_plain = row.metric.needs == "lists" or row.metric.name == "answer_rate"
        usual = "" if is_plain else "under the locked choices"
        return next((words for kind, words in _UNDER_A_CHOICE.items() if row.caveat(kind)), usual)
    choices = results.lock.models.get(row.key.rater) if results.lock and results.is_locked else None
    if not view and choices and (choices.changes_calls or (choices.cut_off and row.key.metric == "accuracy")):
        return "without the locked choices" if choices.changes_calls else "on all cases"
    levels = results.family_levels
    for level in range(levels):
        ending = f" at level {level + 1}" if levels > 1 else ""
        if view in (family_view(level), family_view(level, locked=True)):
            return ("by family" if view == family_view(level) else "with a family") + ending
    return _VIEWS.get(view, "")


def _group(group: Group) -> list[Phrase]:
    parts = [which_cohort(group.cohort.value)] if group.cohort else []
    if level := group.subgroup:
        pattern = "the share of {value}" if level.column == REFERRED_BY else "{column} = {value}"
        pattern = "the group of readers {value}" if group.is_of_readers else pattern
        parts.append(phrase(pattern, **level._asdict()))
    return [phrase("{cohort}, {part}", cohort=parts[0], part=parts[1])] if len(parts) > 1 else parts


def judged(report: Report, row: Estimate, usual: str = LONE_MODEL) -> Phrase:
    """The usual rater goes without saying."""
    key, view = row.key, _view(report, row)
    title = (
        Phrase("coverage of the differential")
        if key.metric == "set_coverage" and not key.label
        else what(row)
    )
    parts = [
        "{what}",
        "" if key.threshold is None else "at {threshold:exact}",
        view,
        "" if key.rater == usual else "for {who}" if view else "of {who}",
        "minus that of {versus}"
        if key.versus and row.is_difference
        else "against {versus}"
        if key.versus
        else "",
        "minus that of the scored cases" if key.minus_view else "",
        "in {group}" if any(key.group) else "",
        "minus that in {other}" if key.minus_group else "",
    ]
    return phrase(
        " ".join(filter(None, parts)),
        what=title,
        threshold=key.threshold or 0,
        who=who(key.rater),
        versus=who(key.versus),
        group=_group(key.group),
        other=_group(key.minus_group or Group()),
    )
