"""The methods of recalibration, of the choices, and of the comparison with the referring doctors."""

from collections.abc import Iterator

from clineval.report.phrases import which_cohort
from clineval.report.references import Citations
from clineval.report.report import Report

ANGELOPOULOS_2021 = (
    "Angelopoulos AN, Bates S, Candès EJ, Jordan MI, Lei L. Learn then test: calibrating predictive "
    "algorithms to achieve risk control. arXiv:2110.01052; 2021."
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


def of_choices(report: Report, cite: Citations) -> Iterator[str]:
    if not (lock := report.results.lock):
        return
    if report.results.options.locked:
        yield report.say(
            "every choice was made earlier, on {count} patients, and applied unchanged.",
            count=lock.made_on.patients,
        )
    elif len(report.cohorts) > 1:
        yield report.say("every choice was made on {cohort} alone.", cohort=which_cohort(lock.made_on.cohort))
    models = lock.models.values()
    metrics = {
        each.metric
        for model in models
        for each in (model.cut_off, model.differential, *model.class_thresholds.values())
        if each
    }
    if not metrics:
        return
    yield (
        f"Each aim was to hold with {report.style.exact(100 * lock.level)}% confidence for patients like "
        "those of the tuning cohort, by exact binomial tests in which the cases of one patient counted as "
        "fully correlated. That confidence is for each aim by itself."
    )
    if any(each.runs > 1 for each in models):
        yield "The runs of a model shared its thresholds, which were set on all their predictions."
    if any(each.recalibration and each.recalibration.power for each in models):
        yield "Thresholds were set on the cross-fitted probabilities."
    if metrics & {"accuracy", "ppv"}:
        yield (
            "For an accuracy or a PPV, cut-offs were tested from the highest down "
            f"{cite(ANGELOPOULOS_2021)}, with the error shared among several starting points "
            f"{cite(WIENS_2003)}, and the lowest that passed was kept."
        )
    if any(each.family_cut_offs for each in models):
        yield "The cut-off for a family was set likewise, on the cases that the finer levels left unanswered."
    if metrics & {"sensitivity", "specificity"}:
        yield (
            "For a sensitivity or a specificity, the threshold is the last at which the lower limit reached "
            "the aim."
        )
    if "set_coverage" in metrics:
        yield (
            "A differential is a split-conformal set that holds the most probable class, and each class "
            "whose probability over its mean probability in the tuning cohort reaches one threshold (after "
            f"Ding et al. {cite(DING_2025)}). That threshold is the last at which the lower limit of "
            f"coverage reached the aim {cite(VOVK_2012)}. The guarantee is over all cases, and not for "
            "each class."
        )
    yield "The intervals treat the choices as given."
