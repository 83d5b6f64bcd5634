"""`evaluate`: from a table of predictions to a result."""

from typing import Any

from clineval.analyses.run import analyse
from clineval.document.templates import with_template_defaults
from clineval.inputs import load
from clineval.inputs.study import Study
from clineval.options import Options
from clineval.result import Result


def evaluate(table: Any = None, **options: Any) -> Result:
    """Evaluate one or more classifiers, and any readers, against a reference standard.

    `table` is a DataFrame, or the path of a table or a study file. Leave it out to give plain arrays.
    Each keyword is an option of the same name in the study file and on the command line.

    >>> result = evaluate(truth=list("aabb"), predicted=list("aabc"))
    >>> float(result.glance().loc[0, "balanced_accuracy"])
    0.75
    """
    return evaluate_study(*load(table, **options))


def evaluate_study(study: Study, options: Options) -> Result:
    return Result(analyse(study, with_template_defaults(options)))
