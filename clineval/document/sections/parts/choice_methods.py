"""The methods of recalibration, of the choices, and of the comparison with the referring doctors."""

from collections.abc import Iterator

from clineval.document.findings.referrals import ASSUMPTION
from clineval.document.phrases import which_cohort
from clineval.document.references import Citations
from clineval.document.report import Report


def corrects_the_prior(report: Report) -> bool:
    lock, options = report.results.lock, report.results.options
    if lock and options.locked:
        return any(each.recalibration and each.recalibration.power is None for each in lock.models.values())
    return bool(options.training_mix)


def of_recalibration(report: Report, cite: Citations) -> Iterator[str]:
    lock, options = report.results.lock, report.results.options
    if not any("recalibrated" in cohort.views for cohort in report.cohorts):
        return
    is_tuned = lock and (options.locked or len(report.cohorts) > 1)
    if corrects_the_prior(report):
        own = "that of the tuning cohort" if is_tuned else "the study's own"
        yield (
            f"The prior correction moved the probabilities by Bayes' rule {cite('saerens')} from the "
            f"training mix to the target mix or, without one, {own}."
        )
    if options.recalibrate or not corrects_the_prior(report):
        yield (
            "Recalibration fitted an intercept for each class and one temperature; the intercepts had a weak "
            "normal prior, and the intervals treat the fits as given."
        )
        if is_tuned:
            yield "The cohorts that test it took the fit to the tuning cohort."
        if not options.locked:
            where = "Within that cohort it" if is_tuned else "It"
            yield (
                f"{where} was cross-fitted, so that each patient's probabilities come from a fit to other "
                "patients."
            )
    yield "After recalibration, each prediction is the most probable class."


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
            f"For an accuracy or a PPV, cut-offs were tested from the highest down {cite('angelopoulos')}, "
            f"with the error shared among several starting points {cite('wiens')}, and the lowest that "
            "passed was kept."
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
            f"Ding et al. {cite('ding')}). That threshold is the last at which the lower limit of coverage "
            f"reached the aim {cite('vovk')}. The guarantee is over all cases, and not for each class."
        )
    yield "The intervals treat the choices as given."


def of_referrals(report: Report, cite: Citations) -> Iterator[str]:
    if "cases_found" in report.results.computed:
        yield (
            f"The model was compared with the referring doctors by contraction {cite('lakkaraju')}: of the "
            "cases that the most lenient doctor referred, those that the model ranked highest were kept, "
            "until the share referred was that of another doctor. No diagnosis was imputed."
        )
        yield report.say(ASSUMPTION + ".")
        yield (
            "The first assumption was checked by a Kruskal–Wallis test of the model's scores between "
            "doctors. Intervals come from reweighting patients, with an unseen patient, and are about these "
            "doctors only."
        )
