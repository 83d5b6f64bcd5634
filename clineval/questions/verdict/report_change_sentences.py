"""What has changed since an earlier review and bears on the verdict, in words."""

from collections.abc import Iterator

from clineval.questions.verdict.results import MarkChange, Since, option_text
from clineval.report.phrases import Phrase, counted, phrase, some, which_cohort, who
from clineval.report.report import Report
from clineval.results.published import PRIVATE_OPTION, is_known

_LOCKS = {
    "other": "the locked file differs from the one that the earlier review made or used",
    "dropped": "the earlier review's lock is not applied",
    "new": "the choices were made anew, and not taken from a lock",
}


def _describe_mark(change: MarkChange) -> Phrase:
    if change.now is None:
        pattern = "the pass mark {key} of {before:exact} was dropped"
    else:
        verb = "lowered" if change.now < change.before else "raised"
        easier = ", which is easier to meet" if change.is_weaker else ""
        pattern = f"the pass mark {{key}} was {verb} from {{before:exact}} to {{now:exact}}{easier}"
    return phrase(pattern, key=f'"{change.key.text}"', before=change.before, now=change.now or 0)


def _describe_option(name: str, now: str, before: str) -> Phrase:
    if before == now or (before == PRIVATE_OPTION and now != option_text(None)):
        pattern = "the option {name} has changed"
    else:
        pattern = "the option {name} is {now}, and was {before}"
    now, before = ("set" if text == PRIVATE_OPTION else text for text in (now, before))
    return phrase(pattern, name=name, now=now, before=before)


def what_changed(report: Report) -> Iterator[Phrase]:
    """Yield a sentence for each change, starting with the marks that are now easier to meet."""
    if not (since := report.results.one_of(Since)):
        return
    yield from map(_describe_mark, sorted(since.marks, key=lambda each: not each.is_weaker))
    if since.new_marks:
        yield phrase("{count} added", count=counted(since.new_marks, "pass mark was", "pass marks were"))
    if since.lock in _LOCKS:
        yield Phrase(_LOCKS[since.lock])
    if since.has_same_lead is None:
        yield Phrase("another model may lead: the earlier review does not name its own")
    elif not since.has_same_lead:
        before = who(since.lead.text) if is_known(since.lead.text) else Phrase("another model")
        yield phrase("{now} leads, where {before} did", now=who(report.tests[0].lead), before=before)
    if since.runs[0] != since.runs[1]:
        pattern = "the model has {now}, where it had {before}"
        yield phrase(pattern, now=counted(since.runs[1], "run"), before=since.runs[0])
    if not since.has_same_table:
        leads = (report.subject(each) for each in report.results.cohorts if each.lead and not each.is_tuning)
        pattern = "the data file differs" + (": {now} tested, against {before}" if since.cases_before else "")
        now = counted(sum(lead.size.cases for lead in leads), "case was", "cases were")
        yield phrase(pattern, now=now, before=since.cases_before)
    if dropped := [which_cohort(each.text) for each in since.dropped_cohorts]:
        yield phrase("this review lacks {cohorts}", cohorts=some(dropped))
    if added := [which_cohort(each.name) for each in since.new_cohorts]:
        yield phrase("this review adds {cohorts}", cohorts=some(added))
    for name, earlier in since.options.items():
        value = report.results.reading.options.get(name, getattr(report.results.options, name))
        yield _describe_option(name, option_text(value), earlier.text)
    if since.unknown_options:
        pattern = "without the earlier review's private folder, it is not known whether {names} changed"
        yield phrase(pattern, names=", ".join(since.unknown_options))
