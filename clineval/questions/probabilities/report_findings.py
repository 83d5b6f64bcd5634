"""Sentences on discrimination and calibration, and the findings on faults of the probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.report.descriptions import describe_result
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    add_value,
    describe_each_cohort,
    get_findings,
)
from clineval.report.phrases import Phrase, abridge, describe_range, name_rater, phrase, pluralize
from clineval.report.report import Report, Subject
from clineval.results.doubts import Finding
from clineval.results.metrics import CLIP

_RATIO = "observed-to-expected ratio of correct predictions"
_CONFIDENCE_WORDS = {
    ProbabilityFinding.OVER_CONFIDENT: "overconfident",
    ProbabilityFinding.UNDER_CONFIDENT: "underconfident",
}


def describe_discrimination(report: Report, claim: str = "the {what} of {who} was") -> list[Phrase]:
    """Return a sentence on the macro AUROC, which with two classes is simply the AUROC."""
    tests, label = report.of_tests, report.positive_class
    if not label:
        return describe_result(tests, claim, "macro_auroc")
    claim = claim.replace("{what}", "AUROC")
    return describe_result(tests, claim, "macro_auroc") or describe_result(tests, claim, "auroc", label=label)


def describe_calibration(report: Report) -> list[Phrase]:
    """Return sentences on the leading model's top prediction or, with two classes, on the rarer class."""
    if label := report.positive_class:
        claim = "for calibration, the ratio of observed to expected $cases of {label} was"
        if sentences := describe_result(report.of_tests, claim, "oe_ratio", label=label):
            return sentences

    def describe(lead: Subject) -> Phrase | None:
        ratio = lead.get_defined("top_call_oe_ratio")
        return _describe_own_confidence(lead) or (
            ratio and add_value(Phrase(f"for calibration, the {_RATIO} was"), ratio)
        )

    return describe_each_cohort(report.of_tests, describe)


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentences that open the section."""
    sentences = describe_discrimination(report)
    return (sentences + describe_calibration(report.of_tests.continued if sentences else report))[:2]


def describe_missing_measures(models: Sequence[Subject]) -> list[Phrase]:
    """Return a sentence for each kind of output that leaves some measures out, with the reason."""
    without_calls = [model for model in models if not model.facts.makes_calls]
    with_threshold = [
        model.rater for model in without_calls if model.get_key("locked") in model.results.matrices
    ]
    names_by_pattern = {
        "{who} gave scores and not probabilities, so there is no calibration, Brier score, log loss or "
        "decision curve": [model.rater for model in models if model.facts.has_raw_scores],
        "{who} gave a score without a cut-off, so there is no confusion matrix or accuracy": [
            model.rater for model in without_calls if model.rater not in with_threshold
        ],
        "{who} gave a score without a class, so accuracy is given only at the "
        "locked threshold": with_threshold,
        "{who} gave a probability for the top prediction only, so there is no AUROC or "
        "calibration by class": [model.rater for model in models if model.facts.has_confidence_alone],
    }
    return [
        phrase(pattern, who=[name_rater(name) for name in dict.fromkeys(names)])
        for pattern, names in names_by_pattern.items()
        if names
    ]


def describe_probabilities(report: Report) -> Iterator[Statement]:
    """Yield the findings on rebalanced, over- or underconfident, absent and clipped probabilities."""
    own = describe_each_cohort(report, partial(_describe_rebalancing, of_lead=True))
    others = describe_each_cohort(report, partial(_describe_rebalancing, of_lead=False))
    warning = "such probabilities should not be read as risks"
    causes = ["possible causes are rebalanced training, underconfidence and a different class mix"]
    advice = ""
    if any("recalibrated" in cohort.views for cohort in report.cohorts):
        causes.append("the recalibrated results show the effect of correcting them")
    else:
        advice = "The options training_mix and recalibrate can correct them."
    details = others + list(map(Phrase, causes)) if own else add_consequences(others, warning, *causes)
    yield Statement(
        "Rare classes over-predicted",
        Priority.RARE_CLASSES_OVER_PREDICTED,
        add_consequences(own, warning),
        advice,
        shown_in=("class-calibration", "calibration"),
        details=details,
    )

    if report.results.has_reference:
        sentences = describe_missing_measures(report.all_models)
        yield Statement(
            "Model output", Priority.MODEL_OUTPUTS, [], shown_in=("overall-probabilities",), details=sentences
        )

    sentences = describe_each_cohort(report, _describe_own_confidence)
    sentences += describe_each_cohort(report, _describe_confidence_of_others)
    yield Statement("Confidence", Priority.CONFIDENCE, [], shown_in=("top-call",), details=sentences)

    topic = report.words("$Cases without probabilities")
    sentences = describe_each_cohort(report, _describe_missing_probabilities)
    sentences = add_consequences(sentences, "the measures that need them exclude these $cases")
    yield Statement(topic, Priority.MISSING_PROBABILITIES, sentences, shown_in=("overall-probabilities",))

    consequence = (
        f"such values were clipped at {report.style.format_exact(CLIP)}, which affects log loss and the "
        "calibration fits"
    )
    sentences = add_consequences(describe_each_cohort(report, _describe_clipping), consequence)
    yield Statement(
        "Clipped probabilities",
        Priority.CLIPPED_PROBABILITIES,
        [],
        shown_in=("overall-probabilities",),
        details=sentences,
    )


def _describe_rebalancing(lead: Subject, *, of_lead: bool) -> Iterator[Phrase]:
    """Describe the lead, or the other models, that over-predict rare classes, by the cases that they had."""
    groups: dict[tuple[float, float], list[Finding]] = {}
    for finding in get_findings(lead, ProbabilityFinding.REBALANCED):
        if (finding.rater == lead.rater) == of_lead:
            key = finding.numbers["rare_classes"], finding.numbers["observed"]
            groups.setdefault(key, []).append(finding)
    for (n_rare, observed), group in groups.items():
        claim = phrase(
            "the probabilities of {who} were too high for the "
            + ("{count:word} rarest classes" if n_rare > 1 else "rarer class"),
            count=n_rare,
            who=[name_rater(finding.rater) for finding in group],
        )
        evidence = phrase(
            "{expected} $cases expected{by_model}, {observed} observed",
            expected=describe_range([finding.numbers["expected"] for finding in group]),
            by_model=", depending on the model" if len(group) > 1 else "",
            observed=observed,
        )
        yield add_evidence(claim, evidence)


def _describe_own_confidence(model: Subject) -> Phrase | None:
    ratio = model.get_defined("top_call_oe_ratio")
    for kind, word in _CONFIDENCE_WORDS.items():
        if ratio and any(finding.rater == model.rater for finding in get_findings(model, kind)):
            claim = phrase("{who} was " + word, who=name_rater(model.rater))
            return add_evidence(claim, ratio, label=_RATIO)
    return None


def _describe_confidence_of_others(lead: Subject) -> Iterator[Phrase]:
    """Describe one other model that is over- or underconfident with its ratio, or several without."""
    for kind, word in _CONFIDENCE_WORDS.items():
        models = [finding.rater for finding in get_findings(lead, kind) if finding.rater != lead.rater]
        if len(models) > 1:
            yield phrase("{who} were " + word, who=abridge(list(map(name_rater, models))))
        elif models and (sentence := _describe_own_confidence(replace(lead, rater=models[0]))):
            yield sentence


def _describe_missing_probabilities(lead: Subject) -> Iterator[Phrase]:
    for finding in get_findings(lead, ProbabilityFinding.NO_PROBABILITIES):
        model = replace(lead, rater=finding.rater)
        noun = "scores" if model.facts.has_raw_scores else "probabilities"
        claim = phrase("{who} gave no {noun} for", who=name_rater(model.rater), noun=noun)
        yield add_value(claim, phrase("{count} of {total} $cases" + _mention_runs(model), **finding.numbers))


def _describe_clipping(lead: Subject) -> Phrase | None:
    counts = [
        phrase(
            "{cases} for {who}" + _mention_runs(replace(lead, rater=finding.rater)),
            cases=pluralize(finding.numbers["cases"], "$case"),
            who=name_rater(finding.rater),
        )
        for finding in get_findings(lead, ProbabilityFinding.CLIPPED)
    ]
    claim = Phrase("the true class sometimes had a probability at or near 0")
    return add_evidence(claim, abridge(counts, 2)) if counts else None


def _mention_runs(model: Subject) -> str:
    return " in at least one run" if model.facts.runs else ""
