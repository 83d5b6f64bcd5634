"""Set the headline results under standard published methods beside the default's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clineval.questions.standard_methods.results import StandardResult
from clineval.report.blocks import Block, ReportColumn, Subhead
from clineval.report.cells import EstimateCell
from clineval.report.descriptions import name_side
from clineval.report.findings import Priority, Statement
from clineval.report.phrases import (
    Phrase,
    count_in_words,
    format_marked_cohort,
    join_words,
    list_estimates,
    name_cohort,
    name_estimate,
    name_rater,
    phrase,
)
from clineval.report.references import (
    DELONG_1988,
    EFRON_1987,
    HILLIS_2007,
    NEWCOMBE_PAIRED_1998,
    WILSON_1927,
    Citations,
)
from clineval.report.report import Report, add_heading
from clineval.report.tables import Caption, Row, tabulate_rows
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED
from clineval.results.metrics import BCA_METHODS, Method

_MAX_NAMED = 2  # of the conclusions that differ
# The name of each method in the table, and its source.
_METHODS = {
    Method.WILSON: ("Wilson", WILSON_1927),
    Method.WILSON_CLUSTERED: ("Wilson, clustered", WILSON_1927),
    Method.NEWCOMBE_PAIRED: ("Newcombe", NEWCOMBE_PAIRED_1998),
    Method.DELONG: ("DeLong", DELONG_1988),
    Method.BCA: ("BCa", EFRON_1987),
    Method.STRATIFIED_BCA: ("BCa, stratified", EFRON_1987),
    Method.RANDOM_READERS: ("Obuchowski–Rockette", HILLIS_2007),
    Method.FIXED_READERS: ("Obuchowski–Rockette, fixed", HILLIS_2007),
}


class _Pair(NamedTuple):
    """One result under both methods."""

    default: Estimate
    standard: Estimate

    def conclude(self, row: Estimate) -> list[str]:
        """Return what one of the two rows shows of a difference; nothing if that is unclear."""
        verdict = self.default.margin_verdict
        is_non_inferior = verdict and row.conf_low > -float(verdict.details[0])
        return list(filter(None, ["non-inferior" if is_non_inferior else "", row.direction]))

    @property
    def is_same(self) -> bool:
        return self.conclude(self.default) == self.conclude(self.standard)

    @property
    def is_upheld(self) -> bool:
        """Whether the standard method shows all that the default does."""
        return set(self.conclude(self.default)) <= set(self.conclude(self.standard))


def _list_pairs(report: Report) -> list[_Pair]:
    standard_rows = (result.row for result in report.results.get_outputs(StandardResult))
    pairs = ((report.results.estimates.get_related(row), row) for row in standard_rows)
    return [_Pair(default, standard) for default, standard in pairs if default and default.is_defined]


def has_standard_table(report: Report) -> bool:
    """Return whether the appendix has the table of standard methods."""
    is_left_out = "standard-methods" in (*report.template.leave_out, *report.template.secondary)
    return bool(_list_pairs(report)) and not is_left_out


def _name_result(row: Estimate) -> Phrase:
    key = row.key
    if not key.versus:
        return phrase("{what} of {who}", what=name_estimate(row), who=name_rater(key.rater))
    first, second = name_side(row, key.rater), name_side(row, key.versus)
    if key.rater == AVERAGE_AIDED:
        second = Phrase("unaided")
    return phrase("{what}, {first} minus {second}", what=name_estimate(row), first=first, second=second)


def _format_conclusion(pair: _Pair) -> str:
    if not pair.default.is_difference:
        return ""
    default, standard = (", ".join(pair.conclude(row)) or "unclear" for row in pair)
    return "Same" if pair.is_same else f"{default.capitalize()} here, {standard} by the standard"


def build_standard_section(report: Report) -> Iterator[Block]:
    """Yield the table of each headline result with both intervals."""
    rows: list[Row] = []
    pairs = _list_pairs(report)
    for cohort in report.cohorts:
        rows.append(Subhead(format_marked_cohort(cohort)))
        for pair in pairs:
            if pair.default.key.group == cohort.group:
                method = pair.standard.methods[0]
                name = report.say("{name}", name=_name_result(pair.default))
                title = _METHODS[method][0] if method in _METHODS else method.value.capitalize()
                cells = [EstimateCell(pair.default, "cases"), *map(EstimateCell, pair)]
                rows.append([name, *cells, title, _format_conclusion(pair)])
    columns = [
        ReportColumn("Result", "left"),
        *(ReportColumn(report.words(title)) for title in ("$Cases", "This report", "Standard method")),
        ReportColumn("Method", "left"),
        ReportColumn("Conclusion", "left"),
    ]
    text = (
        "Only the intervals differ. Standard methods assume large samples, and tend to be too narrow when "
        "classes are rare."
    )
    if report.results.group_tests:
        text += " The stratified tests between groups are not repeated."
    has_bca = any(pair.standard.methods[0] in BCA_METHODS for pair in pairs)
    footnote = "BCa, bias-corrected and accelerated bootstrap." if has_bca else ""
    caption = Caption(
        "standard-methods", "Headline results under standard methods", text, footnote, expects=("cohorts",)
    )
    terms = " ".join(pair.default.metric.title for pair in pairs)
    return add_heading("Standard methods", tabulate_rows(report, caption, columns, rows, terms))


def _describe_change(pair: _Pair) -> Phrase:
    row, cohort = pair.standard, pair.standard.key.group.name
    shown = pair.conclude(row)
    if lost := [claim for claim in pair.conclude(pair.default) if claim not in shown]:
        outcome = (
            "non-inferiority was not shown" if lost[0] == "non-inferior" else "there was no clear difference"
        )
    else:
        gained = [claim for claim in shown if claim not in pair.conclude(pair.default)]
        outcome = (
            "non-inferiority was shown" if gained[0] == "non-inferior" else "there was a clear difference"
        )
    pattern = (
        f"in a sensitivity analysis with the standard method, {outcome}"
        + (" in {cohort}" if cohort else "")
        + " ({name}: {row})"
    )
    return phrase(pattern, cohort=name_cohort(cohort), name=_name_result(row), row=row)


def describe_agreement_of_methods(report: Report) -> list[Phrase]:
    """Return a sentence on whether the comparisons have the same conclusions, or on the primary interval."""
    pairs = _list_pairs(report)
    differences = [pair for pair in pairs if pair.default.is_difference]
    changed = [pair for pair in differences if not pair.is_same]
    if not differences:
        pattern = "the {name} was {standard} under the standard method, and {default} in this report"
        if pairs and pairs[0].default.key.group.name:
            pattern = "in {cohort}, " + pattern
        return [
            phrase(
                pattern,
                name=_name_result(pair.default),
                cohort=name_cohort(pair.default.key.group.name),
                **pair._asdict(),
            )
            for pair in pairs[:1]
        ]
    if not changed:
        pattern = "standard methods gave the same conclusion for " + {
            1: "the comparison",
            2: "both comparisons",
        }.get(len(differences), "all {total}")
        return [phrase(pattern + " in this table", total=count_in_words(len(differences), "comparison"))]
    if len(differences) == 1:
        return [_describe_change(changed[0])]
    pattern = "standard methods changed the conclusion for {count:word} of {total}"
    opening = phrase(pattern, count=len(changed), total=count_in_words(len(differences), "comparison"))
    return [opening, _describe_change(changed[0])]


def _list_changed_pairs(report: Report) -> list[_Pair]:
    """Return the differences that standard methods do not uphold, or find clearer in the primary metric."""
    primary = report.list_headlines(1)
    pairs = [pair for pair in _list_pairs(report) if pair.default.is_difference and not pair.is_same]
    clearer = [pair for pair in pairs if pair.is_upheld and pair.default.key.metric in primary]
    return [pair for pair in pairs if not pair.is_upheld] + clearer


def describe_changed_conclusions(report: Report) -> Iterator[Statement]:
    """Yield a finding if a conclusion depends on clineval's own interval."""
    pairs = _list_changed_pairs(report)[:_MAX_NAMED]
    is_upheld = all(pair.is_upheld for pair in pairs)
    yield Statement(
        "Standard methods",
        Priority.CLEARER_BY_STANDARD_METHODS if is_upheld else Priority.NOT_UPHELD_BY_STANDARD_METHODS,
        [],
        shown_in=("standard-methods",),
        details=list(map(_describe_change, pairs)),
    )


def describe_changes_to(report: Report, told: Sequence[Phrase], *, all_not_upheld: bool) -> list[Phrase]:
    """Describe the conclusions that standard methods change, among the results in the sentences `told`.

    With `all_not_upheld`, a conclusion that they do not uphold is described even if its result is not there.
    """
    keys = {row.key for row in list_estimates(told)}
    pairs = [
        pair
        for pair in _list_changed_pairs(report)
        if pair.default.key in keys or (all_not_upheld and not pair.is_upheld)
    ]
    return list(map(_describe_change, pairs[:_MAX_NAMED]))


def describe_standard_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods that cites the standard methods, if they were run."""
    methods = (pair.standard.methods[0] for pair in _list_pairs(report))
    sources = dict(_METHODS[method] for method in methods if method in _METHODS)
    names = dict.fromkeys(f"{name.partition(',')[0]} {cite(work)}" for name, work in sources.items())
    if names:
        yield f"The headline results were repeated with standard intervals: {join_words(list(names))}."
