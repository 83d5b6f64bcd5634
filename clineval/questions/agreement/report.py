"""Agreement between raters, which needs no reference standard."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from clineval.questions.agreement.report_overall import about_kappa, kappa_maps, overall_table, paired_raters
from clineval.questions.summary.report import has_figure
from clineval.report.blocks import Block, Table
from clineval.report.phrases import Phrase, cohort_title, counted, joined, phrase, rater_title, who
from clineval.report.references import FLEISS_1971, Citations
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.statement import Priority, Statement, backed, in_each
from clineval.report.tables import Caption, MeasureColumns, RowSource, across
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER
from clineval.results.methods import Method

_MOST_PAIRS = 15
_EXTREME_PAIRS = 3

GWET_2008 = (
    "Gwet KL. Computing inter-rater reliability and its variance in the presence of high agreement. Br J "
    "Math Stat Psychol 2008;61:29–48."
)

GWET_2014 = "Gwet KL. Handbook of inter-rater reliability. 4th ed. Advanced Analytics; 2014."

KRIPPENDORFF_2004 = (
    "Krippendorff K. Content analysis: an introduction to its methodology. 2nd ed. Sage; 2004."
)


def _by_class(report: Report) -> Iterator[Table]:
    measures = [
        MeasureColumns(metric, keys={"group": cohort.group}, spanner=cohort_title(cohort.name))
        for cohort in report.cohorts
        for metric in report.metrics("class", "agreement")
    ]
    panel = report.subject(report.cohorts[0], AVERAGE_READER)
    rows = [RowSource([name], partial(panel.get, label=name)) for name in report.classes]
    text = (
        f"Among the {report.unaided}readers. Specific agreement is the chance that another reader names the "
        "class when one has."
    )
    return across(
        report, Caption("class-agreement", "Agreement by class", text), ["Class"], [("", rows)], measures
    )


def _kappas(report: Report, cohort: Cohort) -> list[Estimate]:
    pairs = combinations(paired_raters(cohort), 2)
    return [
        row
        for one, other in pairs
        if (row := report.subject(cohort, one).get("pairwise_kappa", versus=other))
    ]


def _pairs(report: Report) -> Iterator[Table]:
    kappas, cut = {cohort: _kappas(report, cohort) for cohort in report.cohorts}, ""
    if (count := sum(map(len, kappas.values()))) > _MOST_PAIRS:
        if not report.on_console:  # in print, the map has every pair
            return iter(())
        for cohort, rows in kappas.items():
            ranked = sorted((row for row in rows if row.defined), key=lambda row: row.estimate)
            kappas[cohort] = ranked[:_EXTREME_PAIRS] + ranked[_EXTREME_PAIRS:][-_EXTREME_PAIRS:]
        cut = f"Of {count} pairs, the lowest and highest are shown; results.csv has them all."
    groups = [
        (
            cohort_title(cohort.name),
            [
                RowSource(
                    [f"{rater_title(row.key.rater)} and {rater_title(row.key.versus)}"],
                    partial(report.subject(cohort, row.key.rater).get, versus=row.key.versus),
                )
                for row in rows
            ],
        )
        for cohort, rows in kappas.items()
    ]
    caption = Caption(
        "pairwise-agreement",
        "Agreement in pairs",
        sentences(about_kappa(report), cut),
        expects=("cohorts",) if cut else ("models", "cohorts"),
    )
    measures = [MeasureColumns("pairwise_kappa"), MeasureColumns("pairwise_linear_kappa")]
    return across(report, caption, ["Pair"], groups, measures)


def _body(report: Report) -> Iterator[Block]:
    text = "On the cases for which two or more readers named a class."
    yield from overall_table(
        report, report.cohorts, Caption("agreement", "Agreement among the readers", text)
    )
    yield from _pairs(report)
    are_many = any(len(paired_raters(cohort)) > 3 for cohort in report.cohorts)
    if are_many and not (report.on_console or has_figure(report, "agreement-map")):
        yield from kappa_maps(report)
    yield from _by_class(report)


def build_agreement_section(report: Report) -> Iterator[Block]:
    return headed("Agreement", _body(report))


def agreement_sentence(lead: Subject) -> Phrase | None:
    cohort = lead.cohort
    if kappa := lead.defined("fleiss_kappa", rater=AVERAGE_READER):
        return backed(
            phrase(
                "agreement among the {count} readers was measured by Fleiss' kappa", count=len(cohort.readers)
            ),
            phrase("{kappa} on {cases}", kappa=kappa, cases=counted(kappa.cases, "case")),
        )
    first, second, *_ = *cohort.models, *cohort.readers, "", ""
    pair = None if lead.results.has_reference else lead.defined("pairwise_kappa", rater=first, versus=second)
    return pair and phrase(
        "Cohen's kappa between {first} and {second} was {pair}",
        first=who(first),
        second=who(second),
        pair=pair,
    )


def describe_agreement_methods(report: Report, cite: Citations) -> Iterator[str]:
    named = {
        "fleiss_kappa": ("Fleiss' kappa", FLEISS_1971),
        "krippendorff_alpha": ("Krippendorff's alpha", KRIPPENDORFF_2004),
        "gwet_ac1": ("Gwet's AC1", GWET_2008),
    }
    if report.results.has_any("pairwise_kappa"):
        weights = ", with quadratic weights" if report.results.options.ordered else ""
        yield (
            f"Agreement within a pair was measured by Cohen's kappa{weights}, on the cases for which both "
            "named a class."
        )
    if Method.DELTA in report.results.methods:
        yield "Where agreements and disagreements were plentiful, its limits are by the delta method."
    if used := [
        f"{title} {cite(work)}" for metric, (title, work) in named.items() if report.results.has_any(metric)
    ]:
        scored = " and a reference diagnosis" if report.results.has_reference else ""
        yield (
            f"Agreement among the readers was measured by {joined(used)}, on the cases with two or more "
            f"diagnoses{scored}."
        )
    if any(
        row.key.metric == "gwet_ac1" and row.caveat(CaveatKind.REMARK) for row in report.results.estimates
    ):
        yield "AC1 counts every declared class as a possible diagnosis, whether or not a reader used it."
    if report.results.has_any("fleiss_kappa"):
        yield f"With missing diagnoses, Fleiss' kappa is Gwet's generalisation of it {cite(GWET_2014)}."


def describe_agreement(report: Report) -> Iterator[Statement]:
    """Yield the finding on agreement, which leads a study that has no reference standard."""
    sentences, priority = in_each(report, agreement_sentence), Priority.AGREEMENT
    if not report.results.has_reference:
        caution = "there is no reference standard, so these results show agreement, not who is right"
        sentences.append(Phrase(caution))
        priority = Priority.AGREEMENT_WITHOUT_REFERENCE
    yield Statement("Agreement", priority, sentences, shown_in=("agreement", "pairwise-agreement"))
