"""The results of one study, as they come: estimates, then their intervals, then all the rest."""

from dataclasses import dataclass

from clineval.api.first_look import first_look
from clineval.app.worker import Task
from clineval.engine.run import analyse
from clineval.inputs.study import Study
from clineval.options import Options
from clineval.questions.probabilities.analysis_curves import with_curves
from clineval.results.finished import FinishedResults

COUNTING = "Counting"


@dataclass(eq=False)
class Stages:
    study: Study
    options: Options
    estimates: FinishedResults | None = None
    with_intervals: FinishedResults | None = None
    whole: FinishedResults | None = None

    @property
    def shown(self) -> FinishedResults | None:
        return self.with_intervals or self.estimates

    @property
    def reached(self) -> int:
        return sum(each is not None for each in (self.estimates, self.with_intervals, self.whole))

    def complete(self, task: Task) -> FinishedResults:
        """From where an earlier task was cancelled, if one was."""
        study, options = self.study, self.options
        if self.estimates is None:
            task.begin(COUNTING)
            self.estimates = first_look(study, options, task.progress, resample=False)
        if self.with_intervals is None:
            task.begin("Working out the intervals")
            self.with_intervals = first_look(study, options, task.progress, resample=True)
        if self.whole is None:
            task.begin("Comparisons, curves and findings")
            self.whole = with_curves(analyse(study, options, task.progress), study)
        return self.whole
