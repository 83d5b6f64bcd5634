"""How far do the results vary between the runs of a model, and between folds?"""

from clineval.questions import Question, Section, Step
from clineval.questions.runs.analysis import (
    between_folds,
    build_ensemble_view,
    differences_within_the_spread,
    each_fold,
    each_run_alone,
    patients_across_folds,
)
from clineval.questions.runs.report import build_runs_section
from clineval.questions.runs.report_findings import about_runs
from clineval.questions.runs.report_methods import of_folds, of_runs

QUESTION = Question(
    analyses={
        Step.SCORE: [each_run_alone, each_fold],
        Step.ESTIMATE: [patients_across_folds],
        Step.CONCLUDE: [between_folds, differences_within_the_spread],
    },
    views=["ensemble"],
    build_views=build_ensemble_view,
    sections=[Section("runs", build_runs_section, exhibits=["runs", "runs-forest", "folds"])],
    findings=[about_runs],
    methods={"Runs.": of_runs, "Folds.": of_folds},
)
