"""The model against the doctors who chose which cases got a diagnosis."""

from collections.abc import Iterator

from clineval.questions.referrals.results import ReferralFinding
from clineval.report.phrases import Phrase, clauses, phrase, who
from clineval.report.references import Citations
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, followed_by, found, in_each
from clineval.results.keys import DOCTORS

ASSUMPTION = (
    "this assumes that cases reach the doctors as if at random, and that a referred case gets the same "
    "diagnosis whoever referred it"
)
_MOST_TOLD = 2

LAKKARAJU_2017 = (
    "Lakkaraju H, Kleinberg J, Leskovec J, Ludwig J, Mullainathan S. The selective labels problem: "
    "evaluating algorithmic predictions in the presence of unobservables. Proc KDD 2017:275–84."
)


def sought(lead: Subject) -> list[str]:
    """The labels of the comparison: classes or, where several are taken as one, none."""
    labels = ("", *lead.results.classes)
    return [each for each in labels if lead.get("cases_found", label=each, view="contraction")]


def _against_doctors(lead: Subject) -> Phrase | None:
    rows = [
        row
        for each in sought(lead)
        if (row := lead.get("cases_found", label=each, view="contraction", versus=DOCTORS))
    ]
    if len(rows) > _MOST_TOLD:
        return phrase(
            "at the doctors' own share of referrals, {who} would find clearly more cases in {more} of {all} "
            "classes and clearly fewer in {fewer}, each class taken alone",
            who=who(lead.rater),
            all=len(rows),
            more=sum(row.direction == "higher" for row in rows) or "none",
            fewer=sum(row.direction == "lower" for row in rows) or "none",
        )
    told = []
    for row in rows:
        amount = {"higher": "more", "lower": "fewer", "": "not clearly more or fewer"}[row.direction]
        pattern = (
            "at the doctors' own share of referrals, {who} would find {amount} cases{of} than they did: "
        )
        told.append(
            phrase(
                pattern + "difference {row} for each case seen, with a bound of {bound:value}",
                bound=lead.get("contraction_bound", label=row.key.label, view="contraction") or "",
                who=who(lead.rater),
                amount=amount,
                of=phrase(" of {label}", label=row.key.label) if row.key.label else "",
                row=row,
            )
        )
    return clauses(told)


def _doubts(lead: Subject) -> Phrase | None:
    unlike = [
        Phrase(
            "the model scores the doctors' patients differently, so they do not seem to come at random, and "
            "the comparison may be unfair"
        )
        for _ in found(lead, ReferralFinding.UNLIKE_DOCTORS)
    ]
    too_few = [
        phrase(
            "no comparison with the doctors was possible: it needs a model, and two doctors who each saw "
            "{least} patients",
            **each.numbers,
        )
        for each in found(lead, ReferralFinding.NO_DOCTORS_TO_COMPARE)
    ]
    return clauses([*unlike, *too_few])


def about_referrals(report: Report) -> Iterator[Statement]:
    told = followed_by(in_each(report, _against_doctors), ASSUMPTION)
    yield Statement(
        "Model against the referring doctors",
        Priority.REFERRALS,
        [*told, *in_each(report, _doubts)],
        shown_in=("referrals", "class-referrals"),
    )


def of_referrals(report: Report, cite: Citations) -> Iterator[str]:
    if "cases_found" in report.results.computed:
        yield (
            f"The model was compared with the referring doctors by contraction {cite(LAKKARAJU_2017)}: of "
            "the cases that the most lenient doctor referred, those that the model ranked highest were "
            "kept, until the share referred was that of another doctor. No diagnosis was imputed."
        )
        yield report.say(ASSUMPTION + ".")
        yield (
            "The first assumption was checked by a Kruskal–Wallis test of the model's scores between "
            "doctors. Intervals come from reweighting patients, with an unseen patient, and are about these "
            "doctors only."
        )
