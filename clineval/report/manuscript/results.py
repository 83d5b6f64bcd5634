"""The results of the main text: the main estimates, every caution, and further findings that fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clineval.questions import load_sections
from clineval.questions.participants.report_sample import (
    describe_sample,
    describe_tuning_cohort,
    describe_unequal_models,
)
from clineval.questions.performance.report_findings import (
    describe_lowest_sensitivity,
    describe_main_results,
    describe_most_frequent_error,
    describe_sensitivity_and_specificity,
)
from clineval.questions.probabilities.report_findings import describe_calibration, describe_discrimination
from clineval.questions.readers.report_findings import describe_average_reader
from clineval.questions.standard_methods.report import describe_changes_to
from clineval.report.blocks import Paragraph
from clineval.report.descriptions import describe_result
from clineval.report.findings import Priority, Statement, collect_statements
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.phrases import (
    Phrase,
    list_estimates,
    name_cohort,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject, join_sentences

_WORDS = 410  # further findings are added while the results stay within this
_PARTICIPANTS, _PERFORMANCE, _READERS = "Participants.", "Performance.", "$Readers."
_COMPARISONS, _CAUTIONS = "Other comparisons.", "Cautions."
# The sections of the appendix whose findings go in each paragraph. Any other's go with the comparisons.
_SECTIONS_BY_LEAD = {
    _PARTICIPANTS: ("participants", "missing_reference"),
    _PERFORMANCE: ("calls", "probabilities", "abstention", "runs", "selection", "choices", "judgements"),
    _READERS: ("readers", "agreement", "referrals"),
}
# These change how the main estimates are read, so they are told however long the text is.
_ESSENTIAL = {
    *(priority for priority in Priority if priority <= Priority.COHORTS),
    Priority.SUBGROUP_GAPS,
    Priority.RARE_CLASSES_OVER_PREDICTED,
    Priority.SMALL_CLASSES,
    Priority.WITHHELD_COHORTS,
    Priority.INPUT_WARNING,
    Priority.READING_WITH_AID,
    Priority.MISSING_REFERENCE,
    Priority.ABSTENTION,
}
# The main text's own exhibit for a finding that the appendix shows in this one.
_OWN_EXHIBITS = {"readers": "readers-main", "accuracy-bounds": "flow-main"}


def build_result_paragraphs(report: Report, references: CrossReferences) -> Iterator[Paragraph]:
    """Yield the paragraphs of the results, each with its main estimates and then its findings."""
    statements = [statement for statement in collect_statements(report) if statement.sentences]
    texts = _Openings(report, references).write({statement.priority for statement in statements})
    n_words = len(" ".join(text for parts in texts.values() for text in parts).split())
    essential = {statement.priority for statement in statements if _is_essential(statement, report)}
    told: list[Phrase] = []
    for statement in sorted(statements, key=lambda statement: statement.priority not in essential):
        text = _write_finding(report, statement, references)
        if statement.priority in essential or n_words + len(text.split()) <= _WORDS:
            texts.setdefault(_choose_paragraph(statement), []).append(text)
            n_words += len(text.split())
            told += statement.sentences
    changes = describe_changes_to(report, told, all_not_upheld=True)
    texts.setdefault(_COMPARISONS, []).append(references.add_to(report.write(changes), "standard-methods"))
    for lead in (*_SECTIONS_BY_LEAD, _COMPARISONS, _CAUTIONS):
        if text := join_sentences(*texts.get(lead, [])):
            yield Paragraph(text, report.words(lead))


def _is_essential(statement: Statement, report: Report) -> bool:
    """Return whether it is told however long the text is. So are models that differ, or have no readers."""
    if statement.priority is not Priority.MODEL_AGAINST_MODEL:
        return statement.priority in _ESSENTIAL
    rows = list_estimates(statement.sentences)
    return any(row.direction for row in rows) or not report.results.list_raters("reader")


def _write_finding(report: Report, statement: Statement, references: CrossReferences) -> str:
    """Return a finding's sentences, with its tables cited after the last that has an estimate."""
    sentences = list(statement.sentences)
    with_estimates = (count for count, sentence in enumerate(sentences, 1) if list_estimates([sentence]))
    end = max(with_estimates, default=1)
    own = _OWN_EXHIBITS if report.results.has_reference else {"agreement": "headline"}
    names = [*statement.shown_in, *(own.get(name, "") for name in statement.shown_in)]
    cited = references.add_to(report.write(sentences[:end]), *names, about=sentences)
    return join_sentences(cited, report.write(sentences[end:]))


def _choose_paragraph(statement: Statement) -> str:
    """Return the lead of the paragraph for a finding, which goes by the first table or figure it cites."""
    if not statement.shown_in:
        return _CAUTIONS
    for lead, sections in _SECTIONS_BY_LEAD.items():
        if any(statement.shown_in[0] in load_sections()[name].exhibits for name in sections):
            return lead
    return _COMPARISONS


class _Openings:
    """Writes the sentences that every paper has, which cite its tables and figures in order."""

    def __init__(self, report: Report, references: CrossReferences) -> None:
        self._report = report
        self._references = references

    def write(self, findings: set[Priority]) -> dict[str, list[str]]:
        """Return them by the lead of their paragraph. `findings` are those that will follow."""
        report = self._report
        size, *classes = describe_sample(report)
        has_exclusions = Priority.MISSING_REFERENCE in findings  # which then cites the flow diagram
        texts = {
            _PARTICIPANTS: [
                self._cite([size], *([] if has_exclusions else ["flow-main"]), "table-1"),
                report.write([*classes, *describe_tuning_cohort(report), *describe_unequal_models(report)]),
            ]
        }
        if count := sum(report.results.options.excluded.values()):
            pattern = "{cases} excluded before the data set was assembled"
            earlier = phrase(pattern, cases=pluralize(count, "$case was", "$cases were"))
            texts[_PARTICIPANTS].append(report.write([earlier]))
        if not report.results.has_reference:
            return texts | {_READERS: [self._point_to("agreement-main", "the agreement of each pair")]}
        texts[_PERFORMANCE] = list(self._write_performance())
        if report.all_models:  # without one, the average reader's results are the main ones
            texts[_READERS] = [self._cite(describe_average_reader(report.of_tests), "headline")]
        if Priority.MODEL_AGAINST_READERS not in findings and Priority.INCORPORATION_BIAS not in findings:
            texts.setdefault(_READERS, []).append(self._point_to("readers-main", "the $readers' results"))
        return texts

    def _write_performance(self) -> Iterator[str]:
        report = self._report
        main = describe_main_results(report)
        tests = report.of_tests.continued if main else report.of_tests
        if not {"macro_auroc", "auroc"}.intersection(report.list_headlines(1)):
            main += describe_discrimination(tests, "{what} was" if main else "the {what} of {who} was")
        yield self._cite(main, "headline")
        cohort = tests.main_cohort
        if report.get_main_subject(cohort).rater != cohort.lead:
            yield self._point_to("model-main", "the results of {who}", who=name_rater(cohort.lead))
        elif label := report.positive_class:
            rates = describe_sensitivity_and_specificity(tests, label)
            yield self._cite(rates, "matrix-panel", "classes-panel") or self._point_to(
                "classes-panel", "the results by class"
            )
            curve = "precision–recall" if any(cohort.readers for cohort in tests.cohorts) else "ROC"
            yield self._point_to(
                "ranking-panel", f"{curve} curves" if len(tests.cohorts) > 1 else f"the {curve} curve"
            )
        else:
            yield from self._write_by_class(report.get_subject(cohort))
            if "ranking-panel" in self._references.labels:
                shown = replace(tests, cohorts=[cohort], cohort_is_known=True)
                claim = "in the same cohort, {what} was" if len(tests.cohorts) > 1 else "{what} was"
                top = describe_result(shown, claim, "top3_accuracy")
                yield self._cite(top, "ranking-panel") or self._point_to("ranking-panel", "top-k accuracy")
        yield self._cite(describe_calibration(tests), "calibration-panel") or self._point_to(
            "calibration-panel", "calibration"
        )

    def _write_by_class(self, lead: Subject) -> Iterator[str]:
        """Yield the most frequent error and the lowest sensitivity, in the cohort that the matrix shows."""
        where = name_cohort(lead.cohort.name) if len(self._report.test_cohorts) > 1 else None
        for sentence, panel, content in (
            (describe_most_frequent_error(lead), "matrix-panel", "the confusion matrix"),
            (describe_lowest_sensitivity(lead), "classes-panel", "the results by class"),
        ):
            if sentence and where:
                sentence = phrase("in {where}, {sentence}", where=where, sentence=sentence)
                where = Phrase("that cohort")
            yield self._cite([sentence], panel) if sentence else self._point_to(panel, content)

    def _cite(self, sentences: Sequence[Phrase], *names: str) -> str:
        return self._references.add_to(self._report.write(sentences), *names, about=sentences)

    def _point_to(self, name: str, content: str, **values: Phrase) -> str:
        label = self._references.labels.get(name)
        return self._report.say(f"{{label}} shows {content}.", label=str(label), **values) if label else ""
