"""How far do the results vary between the runs of a model, and between folds?

A `Sample` of a model with runs holds one sample for each run, and no calls or probabilities of its own, so
that the ensemble cannot pass for the mean. A view changes every run alike, through `transform_rater`.
"""

from clineval.questions import Question, Section, Step
from clineval.questions.runs import analysis, report

QUESTION = Question(
    analyses={
        Step.SCORE: [analysis.score_each_run, analysis.score_each_fold],
        Step.ESTIMATE: [analysis.find_patients_across_folds],
        Step.CONCLUDE: [analysis.compute_fold_spreads, analysis.find_differences_within_run_spread],
    },
    unguarded_views=["ensemble"],
    build_views=analysis.build_ensemble_view,
    sections=[Section("runs", report.build_runs_section, exhibits=["runs", "runs-forest", "folds"])],
    findings=[report.describe_runs_and_folds],
    methods={"Runs.": report.describe_run_methods, "Folds.": report.describe_fold_methods},
)
