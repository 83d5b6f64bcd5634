"""What every section is given: the results, the number style, and whose results to show in detail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort, cohorts_of, headlines
from clineval.analyses.findings.phrases import Phrase, Value, phrase, rater_title, which_cohort, who
from clineval.analyses.findings.verdicts import user_labels
from clineval.analyses.results import Results
from clineval.document.blocks import FIGURE_MAX_HEIGHT_INCHES, Block, Heading
from clineval.document.numbers import NumberStyle, load_style
from clineval.document.sentences import say
from clineval.document.templates import Template, load_template
from clineval.measures.measure import Needs
from clineval.measures.sample import Sample

# Every model gets its matrix and its tables by class while there are no more than this of each.
MOST_SUBJECTS = 3
MOST_CLASS_ROWS = 75


@dataclass(frozen=True, eq=False)
class Subject:
    """One rater in one cohort."""

    cohort: Cohort
    rater: str
    name: str = ""  # tells it from the others; empty if it is alone

    def get(self, metric: str, **keys: Any) -> Estimate | None:
        return self.cohort.get(metric, **{"rater": self.rater} | keys)

    def sample(self, needs: Needs = "calls", view: str = "") -> Sample | None:
        return self.cohort.sample(self.rater, needs, view)

    @property
    def keys(self) -> dict[str, str]:
        return {"rater": self.rater, "group": self.cohort.population.group}

    @property
    def described(self) -> Phrase:
        pattern = "{who} in {cohort}" if self.cohort.name else "{who}"
        return phrase(pattern, who=who(self.rater), cohort=which_cohort(self.cohort.name))

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The cases of each class that this rater had or called."""
        sample = self.sample()
        assert sample is not None
        used = sample.present | np.isin(np.arange(sample.n_classes), sample.calls)
        return {sample.cases.classes[index]: int(sample.class_sizes[index]) for index in np.flatnonzero(used)}


def cohort_title(cohort: Cohort) -> str:
    name = cohort.name
    if not name or "cohort" in name.lower():
        return name
    if len(name) == 1 or name.isdigit():
        return f"Cohort {name}"
    return f"{name.capitalize() if name.isascii() and name.isalpha() and name.islower() else name} cohort"


def subjects_of(pairs: Iterable[tuple[Cohort, str]]) -> list[Subject]:
    """Each is named by what tells it from the others."""
    pairs = list(pairs)
    several_raters = len({rater for _, rater in pairs}) > 1

    def name(cohort: Cohort, rater: str) -> str:
        if several_raters:
            return ", ".join(filter(None, [rater_title(rater), cohort.name]))
        return cohort_title(cohort)

    return [Subject(cohort, rater, name(cohort, rater)) for cohort, rater in pairs]


@dataclass(frozen=True, eq=False)
class Report:
    results: Results
    style: NumberStyle
    template: Template
    cohorts: Sequence[Cohort]
    classes: Sequence[str]  # those to draw
    rater: str | None = None  # in place of the leading models
    tallest_figure: float = FIGURE_MAX_HEIGHT_INCHES

    @classmethod
    def of(cls, results: Results) -> "Report":
        options = results.options
        style, template = load_style(options.style), load_template(options.template)
        return cls(results, style, template, cohorts_of(results), results.study.cases.classes)

    @cached_property
    def subjects(self) -> list[Subject]:
        """Those whose results are given class by class."""
        if not self.results.has_reference:
            return []
        if self.rater:
            return subjects_of((cohort, self.rater) for cohort in self.cohorts if cohort.sample(self.rater))
        every = [(cohort, rater) for cohort in self.cohorts for rater in cohort.leaders]
        n_classes = len(self.results.study.cases.classes)
        if len(every) <= MOST_SUBJECTS and len(every) * n_classes <= MOST_CLASS_ROWS:
            return subjects_of(every)
        return subjects_of((cohort, rater) for cohort, rater in every if rater == cohort.lead)

    @cached_property
    def with_probabilities(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.sample("probabilities")]

    @cached_property
    def computed(self) -> frozenset[str]:
        """The metrics that have a value somewhere."""
        return frozenset(row.metric for row in self.results.estimates if row.defined)

    @cached_property
    def methods(self) -> frozenset[str]:
        """How the intervals were made."""
        return frozenset(row.method for row in self.results.estimates)

    def headlines(self, count: int, among: Iterable[str] | None = None) -> list[str]:
        """The primary metric, and the usual ones after it, as far as they were computed."""
        allowed = self.computed if among is None else self.computed.intersection(among)
        return [name for name in headlines(self.results) if name in allowed][:count]

    @property
    def title(self) -> str:
        usual = self.template.title if self.results.has_reference else "Agreement between raters"
        return self.results.options.title or usual

    @property
    def level(self) -> str:
        return self.style.exact(100 * self.results.options.level) + "%"

    def say(self, pattern: str, **values: Value) -> str:
        return say(Phrase(pattern, values), self.style)

    def whose(self, subjects: Sequence[Subject]) -> Phrase:
        """For a caption, which must stand alone."""
        raters = [who(rater) for rater in dict.fromkeys(subject.rater for subject in subjects)]
        cohorts = list(dict.fromkeys(subject.cohort.name for subject in subjects))
        if cohorts == [""]:
            return phrase("{raters}", raters=raters)
        if 1 < len(cohorts) == len(self.cohorts):
            return phrase("{raters} in each cohort", raters=raters)
        return phrase(
            "{raters} in {cohorts}", raters=raters, cohorts=[which_cohort(name) for name in cohorts]
        )

    def restyled(self, note: str) -> str:
        return self.style.restyled(note, self._labels)

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        return tuple(label for label in user_labels(self.results) if "." in label)


def headed(title: str, blocks: Iterable[Block], *, new_page: bool = False) -> Iterator[Block]:
    """The blocks under a heading; nothing at all if there are none."""
    for place, block in enumerate(blocks):
        if not place:
            yield Heading(title, new_page=new_page)
        yield block
