"""What stands around every step: the way to the others, the study's size, and its problems."""

from collections import Counter
from typing import Any

from clineval.app.pages.parts.problems import shown_problems
from clineval.app.uploads import MAX_DROP, TOO_LARGE
from clineval.app.workspace import Workspace
from clineval.inputs.cases import Cases
from clineval.inputs.starter import sizes_in_words
from clineval.inputs.tables.paths import MAX_FILES

STEPS = ("files", "columns", "labels", "options", "results", "report")


def _sizes(cases: Cases) -> str:
    unscored = int((cases.truth < 0).sum()) if cases.has_reference else 0
    return sizes_in_words(cases) + (f"; {unscored:,} without a diagnosis" if unscored else "")


def frame(work: Workspace, step: str) -> dict[str, Any]:
    stamp, study, problems = work.stamp, work.reading.study, shown_problems(work)
    stages, task = work.stages, work.running
    return {
        "stamp": stamp,
        "work": work,
        "step": step,
        "steps": STEPS,
        "has_table": "table" in work.draft.options,
        "sizes": study and _sizes(study.cases),
        "problems": problems,
        "problems_in": Counter(each.step for each in problems),
        "task": task,
        "is_cancelled": stages and stages.whole is None and task is None and not problems,
        "limits": {"bytes": MAX_DROP, "files": MAX_FILES, "message": TOO_LARGE},
    }
