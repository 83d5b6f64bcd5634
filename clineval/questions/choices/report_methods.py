"""The methods text on how the cut-offs, differentials and thresholds were chosen."""

from collections.abc import Iterator

from clineval.report.phrases import (
    name_cohort,
)
from clineval.report.references import Citations
from clineval.report.report import Report

ANGELOPOULOS_2025 = (
    "Angelopoulos AN, Bates S, Candès EJ, Jordan MI, Lei L. Learn then test: calibrating predictive "
    "algorithms to achieve risk control. Ann Appl Stat 2025;19:1641–62."
)
DING_2025 = (
    "Ding T, Fermanian JB, Salmon J. Conformal prediction for long-tailed classification. "
    "arXiv:2507.06867; 2025."
)
VOVK_2012 = (
    "Vovk V. Conditional validity of inductive conformal predictors. Proc Mach Learn Res 2012;25:475–90."
)
WIENS_2003 = (
    "Wiens BL. A fixed sequence Bonferroni procedure for testing multiple endpoints. Pharm Stat 2003;2:211–5."
)


def describe_choice_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on where the choices were made, and how each threshold was set."""
    lock = report.results.lock
    if not lock:
        return
    if report.results.options.locked:
        pattern = "every choice was made earlier, on {count} patients, and applied unchanged."
        yield report.say(pattern, count=lock.made_on.patients)
    elif len(report.cohorts) > 1:
        yield report.say("every choice was made on {cohort} alone.", cohort=name_cohort(lock.made_on.cohort))
    models = lock.models.values()
    metrics: set[str] = set()
    for model in models:
        thresholds = [model.cut_off, model.differential, *model.class_thresholds.values()]
        metrics.update(threshold.metric for threshold in thresholds if threshold)
    if not metrics:
        return
    yield report.words(
        f"Each aim was to hold with {report.style.format_exact(100 * lock.level)}% confidence for patients "
        "like those of the tuning cohort. Exact binomial tests treated the $cases of one patient as fully "
        "correlated. The confidence applies to each aim separately."
    )
    if any(model.runs > 1 for model in models):
        yield "The runs of a model shared its thresholds, which were set on all their predictions."
    if any(model.recalibration and model.recalibration.power for model in models):
        yield "Thresholds were set on the cross-fitted probabilities."
    if metrics & {"accuracy", "ppv"}:
        yield (
            "For an accuracy or a PPV, cut-offs were tested from the highest down "
            f"{cite(ANGELOPOULOS_2025)}, with the error shared among several starting points "
            f"{cite(WIENS_2003)}, and the lowest that passed was kept."
        )
    if any(model.family_cut_offs for model in models):
        yield report.words(
            "The cut-off for a family was set likewise, on the $cases that the finer levels left unanswered."
        )
    if metrics & {"sensitivity", "specificity"}:
        yield (
            "For a sensitivity or a specificity, the threshold is the last at which the lower limit reached "
            "the aim."
        )
    if "set_coverage" in metrics:
        yield report.words(
            "A differential is a split-conformal set, adapted from Ding and colleagues "
            f"{cite(DING_2025)}. It contains the most probable class, and each class whose probability, "
            "divided by its mean in the tuning cohort, reaches one threshold. "
            f"That threshold is the last at which the lower limit of "
            f"coverage reached the aim {cite(VOVK_2012)}. The guarantee is over all $cases, and not for "
            "each class."
        )
    yield "The intervals treat the choices as given."
