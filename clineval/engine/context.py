"""The shape that every analysis has: it is given the context, and yields requests or finished results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import Choices, CohortCases
from clineval.engine.estimates import answer
from clineval.engine.multiplicity import adjust_for_multiplicity
from clineval.inputs.study import Study
from clineval.measures.catalogue import list_metrics
from clineval.results.estimates import Estimate, Estimates, Key

# A `Request` or an `Estimate`, which becomes a row of results.csv; a `Finding`, `Matrix` or `Curves`; or a
# question's own NamedTuple or dataclass, which the report side finds with `results.all_of`.
Output = object
Analysis = Callable[["Context"], Iterable[Output]]
Kind = TypeVar("Kind")


@dataclass(eq=False)
class Context:
    study: Study
    options: Options
    whole: CaseSet  # all cohorts together, with the cases that have no reference diagnosis
    choices: Choices
    cohorts: Sequence[CohortCases]
    progress: Callable[[float], None]
    wants: Callable[[Key], bool] = lambda key: True  # other requests are dropped
    _outputs: list[Output] = field(default_factory=list)
    _unanswered: list[Request | Estimate] = field(default_factory=list)
    _estimates: Estimates = field(default_factory=lambda: Estimates((), list_metrics()))

    @property
    def scored(self) -> Sequence[CohortCases]:
        """The cohorts, if there is a reference standard. An agreement study has none."""
        return self.cohorts if self.study.cases.has_reference else ()

    @property
    def estimates(self) -> Estimates:
        """Those of the analyses so far. Requests wait until now, so that they can share their resamples."""
        if waiting := self._unanswered:
            answered = answer((each for each in waiting if isinstance(each, Request)), self.progress)
            given = (each for each in waiting if isinstance(each, Estimate))
            rows = adjust_for_multiplicity([*answered, *given], self.options.level)
            self._estimates = Estimates([*self._estimates, *rows], list_metrics())
            self._unanswered = []
        return self._estimates

    def run(self, analysis: Analysis) -> None:
        for output in analysis(self):
            if isinstance(output, Request | Estimate):
                if self.wants(output.key):
                    self._unanswered.append(output)
            else:
                self._outputs.append(output)

    def outputs(self, kind: type[Kind]) -> Iterator[Kind]:
        return (each for each in self._outputs if isinstance(each, kind))
