"""The words of the main text: the methods in one paragraph, the results, and sentences for the abstract."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from clineval.questions import load_sections
from clineval.questions.agreement.report import describe_cohort_agreement
from clineval.questions.choices.report import describe_operating_point
from clineval.questions.groups.report import describe_stratified_test
from clineval.questions.groups.report_findings import describe_clearest_gaps
from clineval.questions.readers.report_findings import (
    describe_difference_from_readers,
    describe_effect_of_aid,
    describe_few_readers,
    describe_incorporation_bias,
    find_leading_difference,
    list_margin_rows,
)
from clineval.questions.summary.report import describe_cohort_size
from clineval.report.blocks import Document, ExhibitLabel, Paragraph, Quantity, ReportTable
from clineval.report.findings import Statement, add_evidence, collect_statements, describe_each_cohort
from clineval.report.manuscript.figures import choose_positive_class
from clineval.report.numbers import POINTS, MetricValue
from clineval.report.phrases import (
    Phrase,
    Value,
    describe_range,
    describe_size,
    describe_spread,
    format_with_counts,
    join_clauses,
    lower_metric_title,
    name_estimate,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import (
    CLOPPER_1934,
    DELONG_1988,
    EFRON_1987,
    FLEISS_1971,
    HILLIS_2007,
    NEWCOMBE_PAIRED_1998,
    RUBIN_1981,
    VAN_CALSTER_2016,
    WILSON_1927,
    Citations,
    join_labels,
)
from clineval.report.report import MEANS_OVER_RUNS, PATIENTS_NOT_TRAINING, Report, Subject, join_sentences
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.metrics import BCA_METHODS, WILSON_METHODS, Method
from clineval.version import __version__

# The lead of each paragraph of the results, and the sections whose findings go in it.
_SECTIONS_BY_LEAD = {
    "Participants.": ("participants", "missing_reference"),
    "Accuracy.": ("calls", "abstention", "runs", "selection", "choices", "judgements"),
    "Probabilities.": ("probabilities",),
    "$Readers.": ("readers", "agreement", "referrals"),
}
_OTHER_SECTIONS = "Further comparisons."
_CAUTIONS = "Cautions."


def _describe_measures(report: Report, cite: Citations) -> Iterator[str]:
    results = report.results
    by_what = "by their mean probabilities or commonest diagnosis"
    if results.options.unit == "patient":
        yield report.words(f"The $records of each patient were combined into one $case, {by_what}.")
    elif results.options.unit != "case":
        yield report.words(f"The $records of each $case were combined, {by_what}.")
    if not results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        if "fleiss_kappa" in results.computed_metrics:
            yield report.words(
                f"Agreement among the $readers was given by Fleiss' kappa {cite(FLEISS_1971)}."
            )
        return
    for name in report.list_headlines(1):
        meaning = ", the mean sensitivity over the classes" if name == "balanced_accuracy" else ""
        unstated = "" if results.options.primary_metric else "; no primary measure had been stated"
        yield report.words(
            f"The main measure was {lower_metric_title(results.get_metric(name))}{meaning}{unstated}."
        )
    yield "Each class was assessed against all the others."
    if any(rater.abstains and rater.role != "vote" for cohort in report.cohorts for rater in cohort.raters):
        yield report.notice
        yield report.words("$A_case with no answer counted as wrong.")
    if report.subjects_with_probabilities and not results.computed_metrics.isdisjoint(
        {"auroc", "macro_auroc"}
    ):
        yield (
            "Probabilities were assessed for discrimination, by the area under the receiver operating "
            f"characteristic curve (AUROC), and for calibration {cite(VAN_CALSTER_2016)}."
        )
    if report.models_with_runs:
        yield "Where a model was trained several times, its results are means over those runs."
    if results.is_locked:
        yield "Cut-offs and other choices were fixed on tuning data, and then applied unchanged."


def _describe_intervals(report: Report, cite: Citations) -> Iterator[str]:
    methods = report.results.methods
    replicates = report.style.format_count(report.results.options.replicates)
    # The percentile bootstrap fixes the class counts, so it cannot give limits for the classes' shares.
    exact_for_shares_only = report.results.options.bootstrap == "percentile"
    kinds = []
    if Method.CLOPPER_PEARSON in methods and not exact_for_shares_only:
        kinds.append(report.words(f"exact for proportions of independent $cases {cite(CLOPPER_1934)}"))
    if methods & WILSON_METHODS:
        kinds.append(f"Wilson's for proportions {cite(WILSON_1927)}")
    if Method.DELONG in methods:
        kinds.append(f"DeLong's for AUROCs {cite(DELONG_1988)}")
    if Method.REPAIRED in methods:
        kinds.append(
            f"from {replicates} replicates of a Bayesian bootstrap of patients {cite(RUBIN_1981)}, with an "
            "allowance for small classes that has not been published"
        )
    if Method.PERCENTILE in methods:
        stratified = "stratified " if report.results.has_reference else ""
        kinds.append(f"percentiles of {replicates} {stratified}bootstrap replicates of patients")
    if methods & BCA_METHODS:
        kinds.append(f"BCa limits from {replicates} bootstrap replicates of patients {cite(EFRON_1987)}")
    if Method.BAYESIAN in methods:
        kinds.append(f"percentiles of a plain Bayesian bootstrap for our own measures {cite(RUBIN_1981)}")
    if kinds:
        yield f"Confidence intervals are two-sided at {report.level}, and are {', or '.join(kinds)}."
    if report.results.has_exceptions_to_formulas:
        yield "The bootstrap was also used where a formula did not apply."
    if Method.CLOPPER_PEARSON in methods and exact_for_shares_only:
        yield report.words(
            f"Only the share of $cases in a class has Clopper–Pearson limits {cite(CLOPPER_1934)}."
        )
    if Method.DELTA in methods and "standard" in report.results.options.interval:
        yield "Kappa has delta-method limits."
    elif Method.DELTA in methods:
        yield "Where agreements and disagreements were plentiful, Cohen's kappa has delta-method limits."


def _describe_comparisons(report: Report, cite: Citations) -> Iterator[str]:
    results = report.results
    if Method.NEWCOMBE_PAIRED in results.methods:
        yield f"Differences between paired proportions have Newcombe's limits {cite(NEWCOMBE_PAIRED_1998)}."
    if any(Method.SCORE in row.methods and row.key.versus for row in results.estimates):
        subject = "Other differences" if Method.NEWCOMBE_PAIRED in results.methods else "Differences"
        yield report.words(
            f"{subject} on the same $cases were paired by patient, with jackknife score intervals."
        )
    if Method.RANDOM_READERS in results.methods:
        yield report.words(
            "Results for the average $reader used the Obuchowski–Rockette method, which treats both "
            f"patients and $readers as samples {cite(HILLIS_2007)}."
        )
    if Method.FIXED_READERS in results.methods:
        yield report.words("An average over fewer than five $readers is about those $readers only.")
    if results.options.margin and (rows := list_margin_rows(report)):
        limit = report.style.format_value(MetricValue(-results.options.margin, rows[0].metric, True))
        yield report.words(
            f"Non-inferiority to the average {report.unaided_prefix}$reader required the lower limit of the "
            f"difference in {lower_metric_title(rows[0].metric)} to lie above {limit}."
        )
    if not results.has_patients:
        yield report.words("Each $case was taken to come from a different patient.")
    if len(report.cohorts) > 1:
        yield "Cohorts were analysed separately."
    yield from describe_stratified_test(report, cite)


def write_methods(report: Report, cite: Citations) -> str:
    """Return the statistical methods in one paragraph. The appendix has them in full."""
    closing = f"Results were computed with clineval {__version__}"
    if "methods" in report.template.whole_sections:
        closing += "; the supplementary appendix gives the methods in full"
    return join_sentences(
        *_describe_measures(report, cite),
        *_describe_intervals(report, cite),
        *_describe_comparisons(report, cite),
        f"{closing}.",
    )


def _walk_phrase(value: Value) -> Iterator[Key | str]:
    """Yield the keys of the estimates, and the names, that a phrase holds at any depth."""
    if isinstance(value, Estimate):
        yield value.key
    elif isinstance(value, str):
        yield value
    elif isinstance(value, Phrase):
        yield from _walk_phrase(list(value.values.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _walk_phrase(item)


def _collect_keys_and_raters(table: ReportTable) -> set[Key | str]:
    keys = {cell.source.key for cell in table.cells if isinstance(cell, Quantity) and cell.source}
    return {*keys, *(key.rater for key in keys), *(key.versus for key in keys)}


class CrossReferences:
    """Points from the main text to its own tables and figures, and to those of the appendix.

    Attributes:
        labels: The label of each table, figure and panel of the main text, such as "Figure 2A", by its name.
    """

    def __init__(self, labels: Mapping[str, ExhibitLabel], appendix: Document, models: Sequence[str]) -> None:
        self.labels = labels
        self._models = set(models)
        self._appendix_labels = appendix.number_exhibits()
        tables = [block for block in appendix.blocks if isinstance(block, ReportTable) and block.numbered]
        self._contents = {table.anchor: _collect_keys_and_raters(table) for table in tables}

    def _find_in_appendix(self, names: Sequence[str], about: Sequence[Phrase]) -> list[ExhibitLabel]:
        """Return the labels of those named, and of further tables for any estimates that they lack.

        Those named are dropped if their tables lack a model that the phrases mention.
        """
        mentioned = set(_walk_phrase(list(about)))
        keys = {item for item in mentioned if isinstance(item, Key)}
        # Where each cohort has one, the later ones are named like confusion-2.
        anchors = {anchor for anchor in self._appendix_labels if re.sub(r"-\d+$", "", anchor) in names}
        covered = {item for anchor in anchors for item in self._contents.get(anchor, ())}
        if covered and not covered.issuperset(mentioned & self._models):
            anchors.clear()
            covered.clear()
        for anchor, contents in self._contents.items():
            if (keys & contents) - covered:
                anchors.add(anchor)
                covered |= contents
        return [label for anchor, label in self._appendix_labels.items() if anchor in anchors]

    def add_to(self, text: str, *names: str, about: Sequence[Phrase] = ()) -> str:
        """Return the text, its last sentence citing the named exhibits and the tables behind `about`."""
        in_main_text = join_labels(self.labels[name] for name in names if name in self.labels)
        citation = "; ".join(filter(None, [in_main_text, join_labels(self._find_in_appendix(names, about))]))
        return f"{text.removesuffix('.')} ({citation})." if text and citation else text


def _choose_main_rater(lead: Subject) -> str:
    """Return the leading rater or, with several readers and no model, their average."""
    return lead.rater if lead.cohort.models or len(lead.cohort.readers) < 2 else AVERAGE_READER


def _find_main_rows(lead: Subject, metrics: Sequence[str], label: str = "") -> list[Estimate]:
    """Return the main rater's estimates of these metrics."""
    rater = _choose_main_rater(lead)
    return [
        row for name in dict.fromkeys(metrics) if (row := lead.get_defined(name, rater=rater, label=label))
    ]


def _describe_estimates(
    report: Report, metrics: list[str], lead: Subject, *, states_level: bool = False, label: str = ""
) -> Phrase | None:
    """Return a sentence on these metrics. With `states_level`, the very first interval says "95% CI"."""
    if not (rows := _find_main_rows(lead, metrics, label)):
        return None
    level = report.level if states_level and lead.cohort is report.cohorts[0] else ""
    first = phrase(
        "the {what} of {who}{label} on {cases} was {text}",
        what=report.words(lower_metric_title(rows[0].metric)),
        who=name_rater(rows[0].key.rater),
        label=f" for {label}" if label else "",
        cases=pluralize(rows[0].cases, "$case"),
        text=format_with_counts(rows[0], report.style, level),
    )
    others = [
        phrase(
            "{what} was {row:counted}" + ("" if row.cases == rows[0].cases else " on {cases}"),
            what=report.words(lower_metric_title(row.metric)),
            row=row,
            cases=pluralize(row.cases, "$case"),
        )
        for row in rows[1:]
    ]
    return phrase("{first}, and {others}", first=first, others=others) if others else first


def _describe_sensitivity_range(report: Report, lead: Subject) -> Phrase | None:
    rows = [row for name in report.classes if (row := lead.get_defined("sensitivity", label=name))]
    if len({row.estimate for row in rows}) < 2:
        return None
    # Among equals, the larger class says more.
    lowest = min(rows, key=lambda row: (row.estimate, -row.denominator))
    highest = max(reversed(rows), key=lambda row: (row.estimate, row.denominator))
    low, high = (f"{format_with_counts(row, report.style)} for {row.key.label}" for row in (lowest, highest))
    claim = phrase("the sensitivity of {who} varied by class", who=name_rater(lead.rater))
    return add_evidence(claim, phrase("from {low} to {high}", low=low, high=high))


def _describe_commonest_error(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.get_key())
    if not (
        matrix
        and len(matrix.used_classes) > 2
        and matrix.confusions
        and matrix.confusions[0].share_of_class.part > 1
    ):
        return None
    error, *others = matrix.confusions
    share = error.share_of_class
    is_tied = others and others[0].share_of_class.part == share.part
    what = Phrase("one of the commonest errors" if is_tied else "the commonest error")
    if _choose_main_rater(lead) != lead.rater:  # unnamed, it would pass for that of the average reader
        what = phrase("{what} of {who}", what=what, who=name_rater(lead.rater))
    claim = phrase("{what} was to take {truth} for {call}", what=what, truth=error.truth, call=error.call)
    return add_evidence(
        claim, phrase("{part:mean} of {all}", part=share.part, all=pluralize(share.whole, "$case"))
    )


def _describe_average_reader(lead: Subject) -> Phrase | None:
    """Return the average reader's result. With no model or aid, it is among the main estimates instead."""
    row = lead.get_headline(rater=AVERAGE_READER)
    aided = lead.get_headline(rater=AVERAGE_AIDED)
    if not (row and (lead.cohort.models or aided)):
        return None
    sentence = phrase(
        "the average {what} of the {readers} was {row} on {cases}",
        what=name_estimate(row),
        readers=pluralize(len(lead.cohort.readers), "$reader"),
        row=row,
        cases=pluralize(row.cases, "$case"),
    )
    return phrase("{sentence}, and {aided} with aid", sentence=sentence, aided=aided) if aided else sentence


def _write_openings(report: Report, references: CrossReferences) -> dict[str, list[str]]:
    """Return the sentences that open each paragraph of the results, by its lead."""

    def write(describe_lead: Callable[[Subject], Phrase | None], *names: str) -> str:
        phrases = describe_each_cohort(report, describe_lead, len(report.cohorts))
        return references.add_to(report.say("{phrases:sentences}", phrases=phrases), *names)

    def point_to(name: str, content: str) -> str:
        label = references.labels.get(name)
        return f"{label} shows {report.words(content)}." if label else ""

    has_reference = report.results.has_reference
    sizes = [describe_cohort_size(cohort, has_reference=has_reference) for cohort in report.cohorts]
    participants = [
        references.add_to(report.say("the analysis covered {sizes}.", sizes=sizes), "flow-main", "table-1"),
        report.warn_of_tuning_cohort([cohort.group for cohort in report.cohorts]),
        report.describe_runs(MEANS_OVER_RUNS),
    ]
    if not has_reference:
        overall = point_to("headline", "the agreement among the $readers")
        pairs = point_to("agreement-main", "that of each pair")
        return {"Participants.": participants, "$Readers.": [overall, pairs]}
    main_metrics = [*report.list_headlines(1), "accuracy"]
    if label := choose_positive_class(report):
        describe_classes = partial(_describe_estimates, report, ["sensitivity", "specificity"], label=label)
        ranking = write(partial(_describe_estimates, report, ["auroc"], label=label), "class-probabilities")
    else:
        describe_classes = partial(_describe_sensitivity_range, report)
        metrics = [name for name in ("macro_auroc", "top3_accuracy") if name not in main_metrics]
        ranking = write(partial(_describe_estimates, report, metrics), "overall-probabilities")
    describe_main = partial(_describe_estimates, report, main_metrics, states_level=True)
    return {
        "Participants.": participants,
        "Accuracy.": [
            write(describe_main, "headline", "overall-calls"),
            point_to("matrix-panel", "the confusion matrix"),
            write(_describe_commonest_error, "confusions"),
            write(describe_classes, "classes-panel", "class-calls"),
        ],
        "Probabilities.": [
            ranking,
            point_to("ranking-panel", "how well the classes were told apart" if label else "top-k accuracy"),
            point_to("calibration-panel", "calibration"),
        ],
        "$Readers.": [
            write(_describe_average_reader, "readers"),
            point_to("readers-main", "the $readers' results"),
        ],
    }


def _choose_paragraph(statement: Statement) -> str:
    """Return the lead of the paragraph for a finding, which goes by the first table or figure it cites."""
    if not statement.shown_in:
        return _CAUTIONS
    for lead, sections in _SECTIONS_BY_LEAD.items():
        if any(statement.shown_in[0] in load_sections()[name].exhibits for name in sections):
            return lead
    return _OTHER_SECTIONS


def build_result_paragraphs(report: Report, references: CrossReferences) -> Iterator[Paragraph]:
    """Yield the paragraphs of the results, each with its main estimates and then its findings."""
    texts = _write_openings(report, references)
    for finding in collect_statements(report):
        if not finding.is_detail:
            text = references.add_to(finding.render(report), *finding.shown_in, about=finding.sentences)
            texts.setdefault(_choose_paragraph(finding), []).append(text)
    for lead in (*_SECTIONS_BY_LEAD, _OTHER_SECTIONS, _CAUTIONS):
        if text := join_sentences(*texts.get(lead, [])):
            yield Paragraph(text, report.words(lead))


def _describe_main_estimates(report: Report, lead: Subject, rows: Sequence[Estimate]) -> Iterator[Phrase]:
    """Yield the abstract's clause on these estimates, and one on the runs or folds behind them."""
    rater = rows[0].key.rater
    facts = lead.cohort.get_rater(rater)  # an average of readers has none
    size = facts.size if facts else lead.cohort.size
    values = []
    for row in rows:
        text = report.style.format_interval(row, level=report.level if row is rows[0] else "", points=POINTS)
        pattern = "{what} {text}" if row.cases == size.cases else "{what} {text} on {cases}"
        values.append(
            phrase(pattern, what=name_estimate(row), text=text, cases=pluralize(row.cases, "$case"))
        )
    yield phrase(
        "on {size} in {classes}, {who} had {values}",
        size=describe_size(size),
        classes=pluralize(len(size.classes), "class", "classes"),
        who=name_rater(rater),
        values=values,
    )
    if facts and facts.runs:
        means = phrase("these are means over {count} runs", count=len(facts.runs))
        if rows[0].spread:
            spread = describe_spread(rows[0].spread, rows[0].metric)
            pattern = "{means}, between which {what} {spread}"
            means = phrase(pattern, means=means, what=name_estimate(rows[0]), spread=spread)
        yield means
    elif facts and facts.folds:
        yield phrase("these pool the predictions of {folds}", folds=pluralize(len(facts.folds), "fold"))


def _describe_against_readers(model: Subject, difference: Estimate) -> Phrase:
    """Return the comparison. If the readers read a subset, it has both sides' values on that subset."""
    of_model = model.get(difference.metric.name, view=model.read_view)
    of_readers = model.get(difference.metric.name, rater=AVERAGE_READER)
    sentence = describe_difference_from_readers(model, difference)
    if model.read_view and of_model and of_readers:
        pattern = "{sentence}, with {model} for {who} and {readers} for the average $reader"
        sentence = phrase(
            pattern, sentence=sentence, model=of_model, who=name_rater(model.rater), readers=of_readers
        )
    if model.unequal_read_counts:
        pattern = "{sentence}, each $reader being compared on the {counts} $cases that they read"
        sentence = phrase(pattern, sentence=sentence, counts=describe_range(model.unequal_read_counts))
    return sentence


def _describe_main_result(report: Report, lead: Subject) -> Phrase | None:
    """Return the abstract's sentence on one cohort."""
    if not report.results.has_reference:
        return describe_cohort_agreement(lead)
    if not (rows := _find_main_rows(lead, [*report.list_headlines(1), "accuracy", "macro_auroc"])):
        return None
    cohort = lead.cohort
    parts: list[Phrase | None] = list(_describe_main_estimates(report, lead, rows))
    if difference := find_leading_difference(lead, lead.rater):
        parts.append(_describe_against_readers(lead, difference))
    aid = None if cohort.models else describe_effect_of_aid(lead)
    parts.append(aid)
    if difference or not cohort.models:
        parts.append(describe_incorporation_bias(lead))
    if difference or aid:
        parts.append(describe_few_readers(lead))
    selection = report.results.selection
    if selection and selection.corrected.key.group == cohort.group:
        pattern = "corrected for its choice among {count} models, {what} was {row}"
        row = selection.corrected
        parts.append(phrase(pattern, count=len(selection.ranking), what=name_estimate(row), row=row))
    if cohort.is_tuning and cohort.name:
        parts.append(Phrase("the choices were made on this cohort, so it is not a test"))
    parts.append(describe_operating_point(lead))
    return join_clauses([part for part in parts if part])


def write_abstract(report: Report) -> str:
    """Return the main result in a sentence for each cohort, and the clearest gaps between groups."""
    phrases = describe_each_cohort(report, partial(_describe_main_result, report), len(report.cohorts))
    phrases += describe_clearest_gaps(report)
    text = report.say("{phrases:sentences}", phrases=phrases)
    if phrases and report.models_with_runs and report.results.has_reference:
        text += f" The intervals hold {PATIENTS_NOT_TRAINING}."
    return join_sentences(text, report.notice)
