"""Words for models that give raw scores, or a confidence alone, in place of probabilities."""

from collections.abc import Iterator, Sequence

from clineval.report.phrases import Phrase, phrase, who
from clineval.report.report import Subject


def scores_or_probabilities(subjects: Sequence[Subject]) -> str:
    """What these raters give, for a title."""
    kinds = {each.facts.has_raw_scores for each in subjects}
    return "Probabilities and scores" if len(kinds) > 1 else "Scores" if True in kinds else "Probabilities"


def what_is_not_given(models: Sequence[Subject]) -> Iterator[Phrase]:
    """A sentence for each kind of output that leaves some measures out, with the reason."""
    kinds = {
        "{who} gave scores, which rank the cases but are not probabilities, so there is no calibration, "
        "Brier score, log loss or decision curve": [each for each in models if each.facts.has_raw_scores],
        "{who} named no class, and a lone score has no cut-off, so there is no confusion matrix, accuracy or "
        "other measure of diagnoses": [each for each in models if not each.facts.makes_calls],
        "{who} gave a probability for the top prediction alone, so its calibration can be assessed, but no "
        "class's calibration or AUROC": [each for each in models if each.facts.has_confidence_alone],
    }
    for pattern, subjects in kinds.items():
        if subjects:
            yield phrase(pattern, who=[who(name) for name in dict.fromkeys(each.rater for each in subjects)])
