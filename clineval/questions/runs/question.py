"""How far do the results vary between the runs of a model, and between folds?"""

from clineval.questions import Question, Section, Step
from clineval.questions.runs import analysis, report

QUESTION = Question(
    analyses={
        Step.SCORE: [analysis.score_each_run, analysis.score_each_fold],
        Step.ESTIMATE: [analysis.find_patients_across_folds],
        Step.CONCLUDE: [analysis.compute_fold_spreads, analysis.find_differences_within_run_spread],
    },
    views=["ensemble"],
    build_views=analysis.build_ensemble_view,
    sections=[Section("runs", report.build_runs_section, exhibits=["runs", "runs-forest", "folds"])],
    findings=[report.describe_runs_and_folds],
    methods={"Runs.": report.describe_run_methods, "Folds.": report.describe_fold_methods},
)
