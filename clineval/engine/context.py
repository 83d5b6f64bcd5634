"""The shape that every analysis has: it is given the `Context`, and yields requests or finished results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import Choices, CohortCases
from clineval.engine.estimates import adjust_for_multiplicity, answer_requests
from clineval.engine.targets import list_study_metrics
from clineval.inputs.study import Study
from clineval.results.estimates import Estimate, Estimates, Key

# A `Request` or an `Estimate`, which becomes a row of results.csv; a `Finding`, `Matrix` or `Curves`; or a
# question's own NamedTuple or dataclass, which the report side finds with `results.get_outputs`.
Output = object
Analysis = Callable[["Context"], Iterable[Output]]
OutputType = TypeVar("OutputType")


@dataclass(eq=False)
class Context:
    """All that an analysis can read: the study, its cohorts, and what earlier analyses have yielded.

    Most analyses loop over `scored_cohorts` and yield requests. One that draws a conclusion from the
    numbers runs at a later `Step`, and reads `estimates` or `get_outputs`.

    Attributes:
        study: The checked input, with the options that were resolved against it, such as the target mix.
        options: The user's options, with those that the template sets.
        all_cases: All cohorts together, including the cases that have no reference diagnosis. It is for
            comparing cohorts, whose results are never pooled.
        choices: What was chosen on the tuning cohort, or read from a lock, before any analysis ran.
        cohorts: Each cohort's case sets. A study without cohorts has one, with no name.
        progress: Called with the share of the resampling that is done.
        wants: Says whether the row with a key is needed. Other requests and estimates are dropped.
    """

    study: Study
    options: Options
    all_cases: CaseSet
    choices: Choices
    cohorts: Sequence[CohortCases]
    progress: Callable[[float], None]
    wants: Callable[[Key], bool] = lambda key: True
    _outputs: list[Output] = field(default_factory=list)
    _pending: list[Request | Estimate] = field(default_factory=list)
    _estimates: Estimates = field(init=False)

    def __post_init__(self) -> None:
        self._estimates = Estimates((), list_study_metrics(self.study))

    @property
    def scored_cohorts(self) -> Sequence[CohortCases]:
        """The cohorts if there is a reference standard, and none in an agreement study."""
        return self.cohorts if self.study.cases.has_reference else ()

    @property
    def estimates(self) -> Estimates:
        """The rows of all the analyses so far.

        Reading this starts the resampling: requests wait until then, so that they can share their resamples.
        """
        if self._pending:
            requests = [output for output in self._pending if isinstance(output, Request)]
            rows = answer_requests(requests, self.progress)
            rows += [output for output in self._pending if isinstance(output, Estimate)]
            rows = adjust_for_multiplicity(rows, self.options.level)
            self._estimates = Estimates([*self._estimates, *rows], self._estimates.metrics)
            self._pending = []
        return self._estimates

    def get_column(self, option: str) -> str | None:
        """Return the table's own spelling of the column that an option names, or None if it is not set."""
        return self.study.columns_used.get(option)

    def run(self, analysis: Analysis) -> None:
        """Run an analysis, and keep what it yields."""
        for output in analysis(self):
            if not isinstance(output, Request | Estimate):
                self._outputs.append(output)
            elif self.wants(output.key):
                self._pending.append(output)

    def get_outputs(self, kind: type[OutputType]) -> Iterator[OutputType]:
        """Return the outputs of this type that were yielded so far. The rows are in `estimates` instead."""
        return (output for output in self._outputs if isinstance(output, kind))
