"""The section, the finding and the methods text on agreement between raters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

from clineval.questions.agreement.report_overall import (
    build_agreement_table,
    describe_pairwise_kappa,
    draw_kappa_maps,
    list_paired_raters,
)
from clineval.questions.summary.report import is_on_first_page
from clineval.report.blocks import Block, ReportTable
from clineval.report.findings import Priority, Statement, add_value, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    format_cohort,
    join_words,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import FLEISS_1971, Citations
from clineval.report.report import Report, Subject, add_heading
from clineval.report.tables import Caption, MeasureColumns, RowSource, tabulate_across
from clineval.results.estimates import CaveatKind, Estimate, Key
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER
from clineval.results.metrics import Method

_MOST_PAIRS = 15  # in a table
_EXTREME_PAIRS = 3  # at each end, where there are more
_FEWEST_MAPPED_RATERS = 4

GWET_2008 = (
    "Gwet KL. Computing inter-rater reliability and its variance in the presence of high agreement. Br J "
    "Math Stat Psychol 2008;61:29–48."
)

GWET_2014 = "Gwet KL. Handbook of inter-rater reliability. 4th ed. Advanced Analytics; 2014."

KRIPPENDORFF_2004 = (
    "Krippendorff K. Content analysis: an introduction to its methodology. 2nd ed. Sage; 2004."
)


def build_agreement_section(report: Report) -> Iterator[Block]:
    """Yield the section on agreement: among all readers, in pairs and by class."""
    return add_heading("Agreement", _build_blocks(report))


def _build_blocks(report: Report) -> Iterator[Block]:
    text = report.words("On the $cases for which two or more $readers named a class.")
    caption = Caption("agreement", report.words("Agreement among the $readers"), text)
    yield from build_agreement_table(report, report.cohorts, caption)
    yield from _build_pairs_table(report)
    needs_map = any(len(list_paired_raters(cohort)) >= _FEWEST_MAPPED_RATERS for cohort in report.cohorts)
    if needs_map and not report.on_console and not is_on_first_page(report, "agreement-map"):
        yield from draw_kappa_maps(report)
    yield from _build_classes_table(report)


def _build_pairs_table(report: Report) -> Iterator[ReportTable]:
    kappas = {cohort: list(_find_pairwise_kappas(report, cohort)) for cohort in report.cohorts}
    n_pairs = sum(map(len, kappas.values()))
    caption = Caption(
        "pairwise-agreement",
        "Agreement in pairs",
        describe_pairwise_kappa(report),
        expects=("models", "cohorts"),
    )
    is_long = n_pairs > _MOST_PAIRS
    if is_long and report.on_console:
        kappas = {cohort: _select_extremes(rows) for cohort, rows in kappas.items()}
        note = f"Of {n_pairs} pairs, the lowest and highest are shown; results.csv has them all."
        caption = replace(caption, text=f"{caption.text} {note}", expects=("cohorts",))
    groups = [
        (format_cohort(cohort.name), [_build_pair_row(report, cohort, row.key) for row in rows])
        for cohort, rows in kappas.items()
    ]
    measures = [MeasureColumns("pairwise_kappa"), MeasureColumns("pairwise_linear_kappa")]
    for table in tabulate_across(report, caption, ["Pair"], groups, measures):
        yield replace(table, in_workbook_only=is_long and not report.on_console)


def _find_pairwise_kappas(report: Report, cohort: Cohort) -> Iterator[Estimate]:
    for first, second in combinations(list_paired_raters(cohort), 2):
        if row := report.get_subject(cohort, first).get("pairwise_kappa", versus=second):
            yield row


def _select_extremes(rows: list[Estimate]) -> list[Estimate]:
    """Return the lowest few and the highest few, in rising order and none twice."""
    ranked = sorted((row for row in rows if row.is_defined), key=lambda row: row.estimate)
    del ranked[_EXTREME_PAIRS:-_EXTREME_PAIRS]
    return ranked


def _build_pair_row(report: Report, cohort: Cohort, key: Key) -> RowSource:
    title = f"{report.title_of_rater(key.rater)} and {report.title_of_rater(key.versus)}"
    return RowSource([title], partial(report.get_subject(cohort, key.rater).get, versus=key.versus))


def _build_classes_table(report: Report) -> Iterator[ReportTable]:
    measures = [
        MeasureColumns(metric, keys={"group": cohort.group}, spanner=format_cohort(cohort.name))
        for cohort in report.cohorts
        for metric in report.list_metrics("class", "agreement")
    ]
    panel = report.get_subject(report.cohorts[0], AVERAGE_READER)
    rows = [RowSource([label], partial(panel.get, label=label)) for label in report.classes]
    text = report.words(
        f"Among the {report.unaided_prefix}$readers. Specific agreement is the chance that another $reader "
        "names the class when one has."
    )
    caption = Caption("class-agreement", "Agreement by class", text)
    return tabulate_across(report, caption, ["Class"], [("", rows)], measures)


def describe_agreement(report: Report) -> Iterator[Statement]:
    """Yield the finding on agreement, which leads a study that has no reference standard."""
    sentences = describe_each_cohort(report, describe_cohort_agreement)
    priority = Priority.AGREEMENT
    if not report.results.has_reference:
        caution = "there was no reference standard, so these results show agreement and not accuracy"
        sentences.append(Phrase(caution))
        priority = Priority.AGREEMENT_WITHOUT_REFERENCE
    yield Statement("Agreement", priority, sentences, shown_in=("agreement", "pairwise-agreement"))


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentence that opens the section: on all the readers or, failing that, on the first pair."""
    return describe_each_cohort(
        report, lambda lead: describe_cohort_agreement(lead) or _describe_first_pair(lead)
    )


def describe_cohort_agreement(lead: Subject) -> Phrase | None:
    """Describe the readers' Fleiss' kappa or, with neither that nor a reference, the first pair's kappa."""
    readers = lead.cohort.readers
    if kappa := lead.get_defined("fleiss_kappa", rater=AVERAGE_READER):
        claim = phrase("Fleiss' kappa among the {count:word} $readers was", count=len(readers))
        return add_value(
            claim, phrase("{kappa} on {cases}", kappa=kappa, cases=pluralize(kappa.cases, "$case"))
        )
    return None if lead.results.has_reference else _describe_first_pair(lead)


def _describe_first_pair(lead: Subject) -> Phrase | None:
    raters = [*lead.cohort.models, *lead.cohort.readers]
    if len(raters) < 2:
        return None
    first, second = raters[:2]
    kappa = lead.get_defined("pairwise_kappa", rater=first, versus=second)
    if not kappa:
        return None
    pattern = "Cohen's kappa between {first} and {second} was"
    return add_value(phrase(pattern, first=name_rater(first), second=name_rater(second)), kappa)


def describe_agreement_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of whichever measures of agreement were computed."""
    results = report.results
    if results.has_any("pairwise_kappa"):
        weights = ", with quadratic weights" if results.options.ordered else ""
        yield report.words(
            f"Pairwise agreement was measured by Cohen's kappa{weights}, on the $cases for which both "
            "named a class."
        )
    if Method.DELTA in results.methods and "standard" not in results.options.interval:
        yield "With enough agreements and disagreements, its interval is from the delta method."
    sources = {
        "fleiss_kappa": ("Fleiss' kappa", FLEISS_1971),
        "krippendorff_alpha": ("Krippendorff's alpha", KRIPPENDORFF_2004),
        "gwet_ac1": ("Gwet's AC1", GWET_2008),
    }
    used = [f"{title} {cite(work)}" for metric, (title, work) in sources.items() if results.has_any(metric)]
    if used:
        reference = " and a reference diagnosis" if results.has_reference else ""
        yield report.words(
            f"Agreement among the $readers was measured by {join_words(used)}, on the $cases with two or "
            f"more diagnoses{reference}."
        )
    if any(row.key.metric == "gwet_ac1" and row.get_caveat(CaveatKind.REMARK) for row in results.estimates):
        yield report.words(
            "AC1 counts every declared class as a possible diagnosis, whether or not $a_reader used it."
        )
    if results.has_any("fleiss_kappa"):
        yield f"With missing diagnoses, Fleiss' kappa is Gwet's generalisation of it {cite(GWET_2014)}."
