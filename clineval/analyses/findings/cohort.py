"""One cohort's share of the results. A study without cohorts is one cohort with no name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import Phrase, phrase, some, which_cohort
from clineval.analyses.groups import compared_levels, group_name
from clineval.analyses.metrics import METRICS
from clineval.analyses.readers import MIN_VOTERS
from clineval.analyses.results import Population, Results
from clineval.inputs.cases import Cases
from clineval.measures.measure import Needs
from clineval.measures.sample import Sample

HEADLINE_CANDIDATES = [
    each.name for each in METRICS if each.scope == "overall" and each.better and each.needs != "agreement"
]
_USUAL_HEADLINES = ("balanced_accuracy", "accuracy", "macro_auroc", "macro_f1", "kappa")


@dataclass(frozen=True, eq=False)
class Cohort:
    results: Results
    population: Population

    @property
    def name(self) -> str:
        return self.population.name

    @property
    def cases(self) -> Cases:
        """Those with a reference diagnosis; in an agreement study, all."""
        return self.population.main.cases

    def with_role(self, role: str) -> list[str]:
        """The raters of a kind who have a case here."""
        return [rater.name for rater in self.cases.with_role(role) if rater.given.any()]

    @cached_property
    def models(self) -> list[str]:
        """The featured models that have a case here, the leading one first."""
        present = self.with_role("model")
        return [name for name in self.population.featured if name in present]

    @cached_property
    def readers(self) -> list[str]:
        return self.with_role("reader")

    @cached_property
    def leaders(self) -> list[str]:
        """Whose calls the report is about: the models or, with none, the readers' vote or each reader."""
        return self.models or (self.with_role("vote") if len(self.readers) >= MIN_VOTERS else self.readers)

    @property
    def lead(self) -> str:
        return self.leaders[0] if self.leaders else ""

    def get(self, metric: str, rater: str | None = None, label: str = "", **keys: Any) -> Estimate | None:
        keys.setdefault("group", self.population.group)
        return self.results.estimates.get(metric, rater or self.lead, label, **keys)

    def defined(self, metric: str, rater: str | None = None, label: str = "", **keys: Any) -> Estimate | None:
        row = self.get(metric, rater, label, **keys)
        return row if row and row.defined else None

    def headline(self, rater: str | None = None, **keys: Any) -> Estimate | None:
        """The primary metric's row or, where this input does not give it, the nearest to a headline."""
        return next(
            filter(None, (self.defined(name, rater, **keys) for name in headlines(self.results))), None
        )

    def sample(self, rater: str, needs: Needs = "calls", view: str = "") -> Sample | None:
        setting = self.population.views[view]
        found = (each for each in setting.cases.raters if each.name == rater)
        return next((setting.sample(each, needs) for each in found), None)


def cohorts_of(results: Results) -> list[Cohort]:
    return [Cohort(results, population) for population in results.populations]


def headlines(results: Results) -> list[str]:
    """Overall metrics with an order of merit, the primary one first."""
    return list(
        dict.fromkeys(filter(None, [results.options.primary_metric, *_USUAL_HEADLINES, *HEADLINE_CANDIDATES]))
    )


def level_pairs(cases: Cases, column: str, within: str = "") -> dict[tuple[str, str], str]:
    """Each pair of levels that was compared, to the group under which its differences stand."""
    return {
        pair: " - ".join(group_name(within, column, level) for level in pair)
        for pair in compared_levels(cases, column)
    }


def in_cohort(name: str, sentence: Phrase) -> Phrase:
    return (
        phrase("in {cohort}, {sentence}", cohort=which_cohort(name), sentence=sentence) if name else sentence
    )


def in_each(
    cohorts: Sequence[Cohort], tell: Callable[[Cohort], Phrase | None], most: int = 3
) -> list[Phrase]:
    """A sentence for each cohort of which there is something to tell; one for all if they agree."""
    told = {cohort.name: sentence for cohort in cohorts if (sentence := tell(cohort))}
    sentences = list(told.values())
    if len(told) == len(cohorts) > 1 and all(sentence == sentences[0] for sentence in sentences):
        return [phrase("in every cohort, {sentence}", sentence=sentences[0])]
    sentences = [in_cohort(name, sentence) for name, sentence in told.items()]
    if len(sentences) <= most:
        return sentences
    rest = some(list(told)[most - 1 :], 3)
    return [*sentences[: most - 1], phrase("the tables show the like for the cohorts {rest}", rest=rest)]
