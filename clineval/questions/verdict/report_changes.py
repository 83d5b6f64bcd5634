"""What has changed since an earlier review: a table of the results, and sentences on everything else."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from clineval.questions.verdict.results import MarkChange, ReviewChanges, format_option
from clineval.report.blocks import Block, Paragraph, ReportColumn
from clineval.report.cells import EstimateCell
from clineval.report.descriptions import name_estimate_in_full
from clineval.report.phrases import Phrase, abridge, format_cohort, name_cohort, name_rater, phrase, pluralize
from clineval.report.report import Report
from clineval.report.tables import Caption, Row, tabulate_rows
from clineval.results.finished import PRIVATE_OPTION, Cohort, is_fully_published
from clineval.results.keys import ALL_CASES

_TITLE = "Since the earlier report"
_MAX_MEASURES = 3
_LOCK_SENTENCES = {
    "other": "the locked file differs from the one that the earlier review made or used",
    "dropped": "the earlier review's lock is not applied",
    "new": "the choices were made anew, and not taken from a lock",
}


def _describe_earlier_report(since: ReviewChanges) -> Iterator[Phrase]:
    if since.outcome:
        yield phrase("its verdict was {outcome}", outcome=since.outcome)
    if since.has_same_table:
        yield Phrase("its table of $cases was the same")
    if not since.changes:
        yield Phrase("it has no headline result that this report has too")


def build_changes_table(report: Report, cohorts: Sequence[Cohort]) -> Iterator[Block]:
    """Yield the leading model's earlier and present results in these cohorts; a paragraph if it has none."""
    since = report.results.get_output(ReviewChanges)
    if not since:
        return
    groups = [cohort.group for cohort in cohorts]
    changes = [change for change in since.changes if change.now.key.group in groups]
    row_by_measure = {(change.now.key.metric, change.now.key.view): change.now for change in changes}
    measures = list(row_by_measure)[:_MAX_MEASURES]
    columns = [ReportColumn("", "left")]
    for row in (row_by_measure[measure] for measure in measures):
        overall = row._replace(key=row.key._replace(group=ALL_CASES))
        columns.append(
            ReportColumn(report.say("{what}", what=name_estimate_in_full(report, overall, row.key.rater)))
        )

    rows: list[Row] = []
    for group, grouped in groupby(changes, lambda change: change.now.key.group):
        cohort_changes = list(grouped)
        entries = [(change.cohort_before.text, "earlier", change.before) for change in cohort_changes]
        entries += ((group.name, "now", change.now) for change in cohort_changes)
        lines: dict[tuple[str, str], dict[object, EstimateCell]] = {}
        for name, when, row in entries:
            cells = lines.setdefault((name, when), {})
            cells[row.key.metric, row.key.view] = EstimateCell(row, says_cases=True)
        for (name, when), cells in lines.items():
            title = f"{format_cohort(name)}, {when}" if name else when.capitalize()
            rows.append([title, *(cells.get(measure, "") for measure in measures)])
    text = report.write(list(_describe_earlier_report(since)))
    caption = Caption("changes", _TITLE, text, numbered=False, expects=(), explains_runs=True)
    yield next(tabulate_rows(report, caption, columns, rows), Paragraph(text, lead=f"{_TITLE}."))


def _describe_mark_change(change: MarkChange) -> Phrase:
    if change.now is None:
        pattern = 'the pass mark "{key}" of {before:exact} was dropped'
    else:
        verb = "lowered" if change.now < change.before else "raised"
        pattern = 'the pass mark "{key}" was ' + verb + " from {before:exact} to {now:exact}"
        pattern += ", which is easier to meet" if change.is_weaker else ""
    return phrase(pattern, key=change.key.text, before=change.before, now=change.now or 0)


def _describe_option_change(name: str, now: str, before: str) -> Phrase:
    if before == now or (before == PRIVATE_OPTION and now != format_option(None)):
        return phrase("the option {name} has changed", name=name)
    now, before = ("set" if text == PRIVATE_OPTION else text for text in (now, before))
    return phrase("the option {name} is {now}, and was {before}", name=name, now=now, before=before)


def describe_changes(report: Report) -> Iterator[Phrase]:
    """Yield a sentence for each change that bears on the verdict, starting with marks that are now easier."""
    results = report.results
    since = results.get_output(ReviewChanges)
    if not since:
        return
    yield from map(_describe_mark_change, sorted(since.marks, key=lambda change: not change.is_weaker))
    if since.new_marks:
        yield phrase("{count} added", count=pluralize(since.new_marks, "pass mark was", "pass marks were"))
    if since.lock in _LOCK_SENTENCES:
        yield Phrase(_LOCK_SENTENCES[since.lock])
    if since.has_same_lead is None:
        yield Phrase("another model may lead: the earlier review does not name its own")
    elif not since.has_same_lead:
        before = (
            name_rater(since.lead.text) if is_fully_published(since.lead.text) else Phrase("another model")
        )
        yield phrase(
            "{now} leads, where {before} did", now=name_rater(report.test_cohorts[0].lead), before=before
        )
    if since.runs_now != since.runs_before:
        pattern = "the model has {now}, where it had {before}"
        yield phrase(pattern, now=pluralize(since.runs_now, "run"), before=since.runs_before)
    if not since.has_same_table:
        scored = [cohort for cohort in results.cohorts if cohort.lead and not cohort.is_tuning]
        leads = map(report.get_subject, [cohort for cohort in scored if cohort.is_test] or scored)
        pattern = "the data file differs" + (": {now} tested, against {before}" if since.cases_before else "")
        now = pluralize(sum(lead.size.cases for lead in leads), "$case was", "$cases were")
        yield phrase(pattern, now=now, before=since.cases_before)
    if dropped := [name_cohort(name.text) for name in since.dropped_cohorts]:
        yield phrase("this review lacks {cohorts}", cohorts=abridge(dropped))
    if added := [name_cohort(group.name) for group in since.new_cohorts]:
        yield phrase("this review adds {cohorts}", cohorts=abridge(added))
    for name, earlier in since.options.items():
        value = results.reading.options.get(name, getattr(results.options, name))
        yield _describe_option_change(name, format_option(value), earlier.text)
    if since.unknown_options:
        pattern = "without the earlier review's private folder, it is not known whether {names} changed"
        yield phrase(pattern, names=", ".join(since.unknown_options))
