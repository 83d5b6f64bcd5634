"""The results of a structured abstract, in three or four sentences."""

from clineval.questions.agreement.report import describe_cohort_agreement
from clineval.questions.choices.report_findings import describe_operating_point
from clineval.questions.choices.report_selection import describe_winner
from clineval.questions.groups.report_findings import describe_clearest_gaps
from clineval.questions.missing_reference.report import describe_exclusion
from clineval.questions.models.report import describe_comparisons
from clineval.questions.participants.report_sample import describe_total
from clineval.questions.performance.report_findings import (
    describe_lead_at_baseline,
    describe_lowest_sensitivity,
    describe_sensitivity_and_specificity,
)
from clineval.questions.probabilities.report_findings import describe_discrimination
from clineval.questions.readers.report_findings import (
    describe_comparison,
    describe_few_readers,
    describe_incorporation_bias,
    describe_subset_read,
)
from clineval.questions.referrals.report import describe_comparison_with_doctors
from clineval.questions.standard_methods.report import describe_changes_to
from clineval.report.descriptions import describe_result
from clineval.report.findings import Priority, collect_statements, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    count_in_words,
    name_cohort,
    name_rater,
    phrase,
)
from clineval.report.report import Report
from clineval.results.keys import AVERAGE_AIDED

_MAX_SENTENCES = 4
_MAX_ON_MAIN_QUESTION = 2
_MANY_UNSCORED = 0.1  # of the cases
# An abstract would mislead without the first sentence of any of these findings.
_CAUTIONS = (
    Priority.PATIENTS_ACROSS_COHORTS,
    Priority.GRAVE_INPUT_PROBLEM,
)


def write_abstract(report: Report) -> str:
    """Return what was studied, the primary result, the answer to the main question, and any caution.

    Further results fill it up to four sentences. Only cautions can make it longer.
    """
    tests = report.of_tests
    if not report.results.has_reference:
        caution = Phrase("there was no reference standard, so accuracy is unknown")
        return report.write(
            [
                _describe_design(tests),
                *describe_each_cohort(tests.continued, describe_cohort_agreement),
                caution,
            ]
        )
    answer = _answer_main_question(tests.continued)
    required = answer + _list_cautions(report, answer)
    has_design = len(required) + 2 <= _MAX_SENTENCES
    sentences = [_describe_design(tests)] if has_design else []
    sentences += _describe_primary_result(
        tests.continued if has_design else tests, stands_alone=not has_design
    )
    for further in _list_further_results(tests.continued):
        if len(sentences) + len(further) + len(required) <= _MAX_SENTENCES:
            sentences += further
    sentences += required
    if len(sentences) < _MAX_SENTENCES and (describe_comparison(tests) or not tests.main_cohort.models):
        sentences += describe_few_readers(tests)[:1]
    return report.write(sentences)


def _describe_design(report: Report) -> Phrase:
    cohort = report.main_cohort
    readers = count_in_words(len(cohort.readers), "$reader")
    sizes = [report.get_subject(each).size if each.models else each.size for each in report.cohorts]
    labels = {label for size in sizes for label in size.classes}
    is_of_model = cohort.models and (report.results.has_reference or len(cohort.readers) < 2)
    pattern = "{who} was evaluated" if is_of_model or len(cohort.readers) == 1 else "{who} were evaluated"
    is_all_read = all(each.read.cases == size.cases for each, size in zip(report.cohorts, sizes, strict=True))
    if is_all_read and describe_comparison(report):
        pattern = "{who} was compared with {readers}"
    counts = [count_in_words(len(labels), "class", "classes")] if labels else []
    if len(report.cohorts) > 1:
        counts.append(
            count_in_words(
                len(report.cohorts),
                "cohort" if len(report.cohorts) == len(report.results.cohorts) else "test cohort",
            )
        )
    pattern += " on {size} in {cohort}" if cohort.name and len(report.cohorts) == 1 else " on {size}"
    pattern += " ({counts})" if counts else ""
    who = name_rater(cohort.lead) if is_of_model else readers
    return phrase(
        pattern,
        who=who,
        readers=readers,
        size=describe_total(report, sizes),
        cohort=name_cohort(cohort.name),
        counts=counts,
    )


def _describe_primary_result(report: Report, *, stands_alone: bool) -> list[Phrase]:
    """Describe the primary metric. If it `stands_alone`, it also names the rater and counts the cases."""
    lead = report.get_subject(report.main_cohort)
    claim = "the {what} of {who} was" if stands_alone or not lead.cohort.models else "{what} was"
    if lead.cohort.models and lead.facts.runs:
        claim = claim.replace("{what}", "mean {what}").replace(
            " was", f" over {len(lead.facts.runs)} training runs was"
        )
    if lead.cohort.models and lead.facts.folds:
        claim = f"in {len(lead.facts.folds)}-fold cross-validation, {claim}"
    if lead.cohort.models and lead.facts.abstains:
        cut_off = report.results.options.min_confidence
        rule = f" (confidence below {report.style.format_exact(cut_off)})" if cut_off else ""
        claim = f"with unanswered $cases{rule} counted as errors, {claim}"
    metrics = report.list_headlines(1)
    return describe_result(report, claim, metrics[0], with_cases=stands_alone) if metrics else []


def _answer_main_question(report: Report) -> list[Phrase]:
    """Describe the model against the readers, or else aid, doctors, the operating point or other models."""
    comparison = describe_comparison(report)
    return (
        (comparison and comparison + describe_subset_read(report))
        or describe_comparison(report, AVERAGE_AIDED)
        or describe_comparison_with_doctors(report)[:_MAX_ON_MAIN_QUESTION]
        or describe_operating_point(report)[:_MAX_ON_MAIN_QUESTION]
        or describe_comparisons(report)[:_MAX_ON_MAIN_QUESTION]
    )


def _list_cautions(report: Report, answer: list[Phrase]) -> list[Phrase]:
    """Return what an abstract that gives this answer would mislead without."""
    tests = report.of_tests
    cautions = []
    for finding in collect_statements(report):
        if finding.priority in _CAUTIONS:
            cautions.append(finding.sentences[0])
        elif finding.priority is Priority.PATIENTS_ACROSS_FOLDS:
            cautions.append(
                Phrase("some patients were in several folds, so the results are probably optimistic")
            )
    cautions += describe_changes_to(report, answer, all_not_upheld=False)
    cautions += describe_each_cohort(tests.continued, describe_lead_at_baseline)
    if describe_incorporation_bias(tests):
        pattern = "the reference standard may have been made from the $readers' own diagnoses"
        cautions.append(Phrase(pattern + ", which would favour them"))
    n_unscored = sum(sum(cohort.unscored.values()) for cohort in tests.cohorts)
    if n_unscored >= _MANY_UNSCORED * sum(cohort.entered.cases for cohort in tests.cohorts):
        cautions += describe_exclusion(tests)
    if winner := describe_each_cohort(tests, describe_winner):
        cautions += winner
    elif report.results.is_locked and any(cohort.is_tuning for cohort in tests.cohorts):
        cautions.append(Phrase("the choices were made on these $cases, so this is not a test of them"))
    return cautions + describe_clearest_gaps(report)[:1]


def _list_further_results(report: Report) -> list[list[Phrase]]:
    """Return the sentences on each result that may fill the abstract, the most telling first."""
    primary = report.list_headlines(1)
    discrimination = [] if "macro_auroc" in primary else describe_discrimination(report, "{what} was")
    if label := report.positive_class:
        rates = describe_sensitivity_and_specificity(report, label)
        if len(report.cohorts) == 1 and rates:
            rates = [phrase("{rates}", rates=rates)]
        return [rates, discrimination]
    accuracy = [] if "accuracy" in primary else describe_result(report, "{what} was", "accuracy")
    lowest = describe_each_cohort(report, describe_lowest_sensitivity) if report.main_cohort.models else []
    return [accuracy, discrimination, lowest]
