"""Four kinds of study. Each draws its table, runs clineval on it, and yields the differences to judge."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import norm

import clineval
from benchmarks.comparisons import standard
from benchmarks.comparisons.raters import Population, Rater, Slides
from benchmarks.coverage.simulate import Scenario
from benchmarks.coverage.truths import cost_matrix
from clineval.questions.groups.analysis import compare_cohorts
from clineval.questions.models.analysis import compare_models
from clineval.questions.performance.analysis import score_each_rater
from clineval.questions.readers.analysis import compare_models_with_readers
from clineval.questions.readers.analysis_aid import compare_aided_with_unaided

MACRO = (
    "balanced_accuracy",
    "macro_f1",
    "macro_specificity",
    "macro_auroc",
    "hand_till_auroc",
    "macro_average_precision",
)
METRICS = (
    *MACRO,
    *("accuracy", "weighted_f1", "kappa", "mcc", "weighted_kappa", "linear_weighted_kappa", "expected_cost"),
    *("top2_accuracy", "top3_accuracy", "top5_accuracy", "micro_auroc", "brier", "scaled_brier", "log_loss"),
    *("sensitivity", "specificity", "ppv", "auroc"),
)
EQUAL, REAL = "equal", "real"
REBALANCED, ERRATIC = Rater(rebalanced=True), Rater(lapses=0.03)


def _weighted_kappas(context):
    """Yield each rater's own weighted kappas, to whose limits a difference between groups is cut."""
    return (request for request in score_each_rater(context) if request.contrast.measure.is_graded)


# The other analyses would double the time, and change no difference.
COMPARING = (
    _weighted_kappas,
    compare_models,
    compare_models_with_readers,
    compare_aided_with_unaided,
    compare_cohorts,
)


class Compared(NamedTuple):
    kind: str  # EQUAL in all, REAL, or how two sides differ that are equal in one metric
    rows: pd.DataFrame  # of the results
    true: tuple  # arrays by class, and overall values
    standard: dict  # p values of the standard tests
    equal_in: str = ""


def _combine_terms(terms):
    """The weighted sum of several raters' true values."""
    return tuple(
        {name: sum(weight * values[part][name] for weight, values in terms) for name in terms[-1][1][part]}
        for part in (0, 1)
    )


@dataclass(frozen=True)
class World:
    scenario: Scenario

    @property
    def gap(self):
        """Of skill: one that a study of this size often finds, and often misses."""
        return min(2.2 / np.sqrt(self.scenario.n_patients), 0.25)

    def _slides(self, rng, diagnoses=None):
        diagnoses = self.scenario.diagnoses(rng) if diagnoses is None else diagnoses
        return Slides(self.scenario, rng, diagnoses, self.scenario.patients_of_slides(rng, len(diagnoses)))

    def _held(self, truth):
        return np.isin(range(self.scenario.n_classes), truth)

    def _name_classes(self, codes):
        return np.array(self.scenario.classes, dtype=object)[codes]

    def _table(self, slides, models):
        """With the options that name its models."""
        columns = [f"{name}_{label}" for name in models for label in self.scenario.classes]
        table = pd.DataFrame(np.hstack(list(models.values())), columns=columns)
        named = {name: {"probabilities": name + "_{}"} for name in models}
        return pd.concat([table, self._cases(slides)], axis=1), {"models": named}

    def _cases(self, slides):
        return pd.DataFrame(
            {"truth": self._name_classes(slides.truth), "patient": slides.patient}
        ).reset_index(names="case")

    def _results(self, table, metrics, **options):
        classes = self.scenario.classes
        costs = pd.DataFrame(cost_matrix(len(classes)), index=classes, columns=classes)
        options |= {"classes": classes, "ordered": True, "costs": costs, "design": self.scenario.design}
        with patch("clineval.engine.run.list_analyses", return_value=COMPARING):
            found = clineval.evaluate(
                table, case="case", patient="patient", metrics=metrics, **options
            ).tidy()
        return found[found["view"] == ""]


def _between(results, rater, versus, group=""):
    return results[(results["rater"] == rater) & (results["versus"] == versus) & (results["group"] == group)]


@dataclass(frozen=True)
class Models(World):
    """A model against its twin, a weaker one, and one of another kind that equals it in one metric."""

    other: Rater = REBALANCED
    equal_in: str = "balanced_accuracy"

    def __str__(self):
        return f"models; {self.scenario}"

    @cached_property
    def truth(self):
        population = Population(self.scenario)
        raters = [Rater(), Rater(), Rater(1 - self.gap), population.match_rival(self.other, self.equal_in)]
        return {name: (rater, population.profile(rater)) for name, rater in zip("abcd", raters, strict=True)}

    def study(self, rng, metrics=METRICS):
        slides, size = self._slides(rng), self.scenario.n_classes
        models = {name: slides.probabilities(rater) for name, (rater, _) in self.truth.items()}
        table, options = self._table(slides, models)
        results, cases = self._results(table, metrics, **options), (slides.truth, slides.patient)
        true = {
            name: rater_profile.values(self.scenario.mix, self._held(slides.truth))
            for name, (_, rater_profile) in self.truth.items()
        }
        for name, kind in zip(
            "bcd", (EQUAL, REAL, "rebalanced" if self.other.rebalanced else "erratic"), strict=True
        ):
            tests = standard.delong((*cases, models["a"]), (*cases, models[name]))
            tests |= standard.swap(
                rng, *cases, *([models[model].argmax(axis=1)] for model in ("a", name)), size
            )
            gap = _combine_terms([(1, true["a"]), (-1, true[name])])
            yield Compared(kind, _between(results, "a", name), gap, tests, self.equal_in * (name == "d"))


@dataclass(frozen=True)
class Runs(World):
    """Models with three fixed runs each."""

    def __str__(self):
        return f"runs; {self.scenario}"

    @cached_property
    def truth(self):
        population, skills = Population(self.scenario), {"a": 1, "b": 1, "c": 1 - 0.6 * self.gap}
        raters = {name: [Rater(skill + step) for step in (-0.05, 0, 0.05)] for name, skill in skills.items()}
        return {name: [(run, population.profile(run)) for run in runs] for name, runs in raters.items()}

    def study(self, rng, metrics=METRICS):
        slides, size = self._slides(rng), self.scenario.n_classes
        models = {
            name: [slides.probabilities(rater) for rater, _ in runs] for name, runs in self.truth.items()
        }
        cases, columns = (
            self._cases(slides),
            [f"p_{label}" for label in self.scenario.classes],
        )
        table = pd.concat(
            cases.join(pd.DataFrame(values, columns=columns)).assign(model=name, run=run)
            for name, runs in models.items()
            for run, values in enumerate(runs)
        )
        results, held = (
            self._results(table, metrics, rater="model", run="run"),
            self._held(slides.truth),
        )
        for name, kind in (("b", EQUAL), ("c", REAL)):
            sides = ((1 / 3, "a"), (-1 / 3, name))
            gap = _combine_terms(
                [
                    (sign, run_profile.values(self.scenario.mix, held))
                    for sign, side in sides
                    for _, run_profile in self.truth[side]
                ]
            )
            calls = ([run.argmax(axis=1) for run in models[side]] for _, side in sides)
            yield Compared(
                kind,
                _between(results, "a", name),
                gap,
                standard.swap(rng, slides.truth, slides.patient, *calls, size),
            )


@dataclass(frozen=True)
class Readers(World):
    """An equal and a weaker model against a panel; with `aid`, the readers with and without it.

    Five or more readers are a new sample in each study, and fewer are the same people every time.
    """

    count: int = 3
    skill_sd: float = 0.03
    share_read: float = 1.0
    aid: float | None = None  # its mean gain in skill

    def __str__(self):
        share = f" of {self.share_read:.0%} each" * (self.share_read < 1)
        kind = "aided " * (self.aid is not None) + "reader" + "s" * (self.count > 1)
        return f"{self.count} {kind}{share}, SD {self.skill_sd}; {self.scenario}"

    def _typical(self, count):
        return 1 + self.skill_sd * norm.ppf((np.arange(count) + 0.5) / count)

    @cached_property
    def truth(self):
        population, skills = Population(self.scenario), self._typical(9 if self.count >= 5 else self.count)
        sides = {"readers": skills, "a": [1], "c": [1 - 0.8 * self.gap], "aided": skills + (self.aid or 0)}
        return {
            name: [population.profile(Rater(strength), ranks=False) for strength in own]
            for name, own in sides.items()
        }

    def _true_gap(self, first, slides, read):
        """Each reader's macro average is over the classes that the reader had."""
        terms, held = [], [self._held(slides.truth[rows]) for rows in read]
        for index, own in enumerate(held):
            for sign, side in ((1, self.truth[first]), (-1, self.truth["readers"])):
                profiles = [side[index]] if len(side) == self.count and self.count < 5 else side
                terms += [
                    (sign / len(profiles) / self.count, reader_profile.values(self.scenario.mix, own))
                    for reader_profile in profiles
                ]
        return _combine_terms(terms)

    def study(self, rng, metrics=METRICS):
        slides, size = self._slides(rng), self.scenario.n_classes
        skills = rng.normal(1, self.skill_sd, self.count) if self.count >= 5 else self._typical(self.count)
        read = (rng.random((self.count, len(slides.diagnoses))) < self.share_read)[:, slides.patient]
        sides = {"readers": skills, "a": [1], "c": [1 - 0.8 * self.gap]}
        if self.aid is not None:
            sides = {"readers": skills, "aided": skills + self.aid}
        calls = {
            name: [slides.probabilities(Rater(strength)).argmax(axis=1) for strength in own]
            for name, own in sides.items()
        }
        columns = {
            f"{name}_{index}": np.where(
                read[index] | (name in ("a", "c")), self._name_classes(reader_calls), None
            )
            for name, own in calls.items()
            for index, reader_calls in enumerate(own)
        }
        options = {"readers": [f"readers_{index}" for index in range(self.count)]}
        if self.aid is None:
            options["models"] = {name: {"predicted": f"{name}_0"} for name in "ac"}
        else:
            options["aided"] = {name: name.replace("readers", "aided") for name in options["readers"]}
        results = self._results(self._cases(slides).assign(**columns), metrics, **options)
        for name in list(sides)[1:]:
            # The swap test takes the readers as fixed, and needs each to have read every case.
            can_swap = self.count < 5 and self.share_read == 1
            tests = can_swap and standard.swap(
                rng, slides.truth, slides.patient, calls[name], calls["readers"], size
            )
            kind = REAL if name == "c" or self.aid else EQUAL
            yield Compared(
                kind, _between(results, name, "readers"), self._true_gap(name, slides, read), tests or {}
            )


@dataclass(frozen=True)
class Groups(World):
    """One model that does alike in two groups, and one that does worse in the second."""

    share: float = 0.5  # of the patients, in the second group
    flattened: float = 1.0  # under 1, the second group's mix has more of the rare classes

    def __str__(self):
        return (
            f"groups, {self.share:.0%} in the second{', another mix' * (self.flattened < 1)}; {self.scenario}"
        )

    @cached_property
    def truth(self):
        population = Population(self.scenario)
        return [(rater, population.profile(rater)) for rater in (Rater(), Rater(1 - 1.8 * self.gap))]

    def _true_gap(self, second, mixes, shared):
        """A macro average is about the cases of the classes that both groups hold."""
        sides = list(zip((1, -1), (self.truth[0][1], second), mixes, strict=True))
        by_class, overall = _combine_terms(
            [(sign, side_profile.values(mix, shared)) for sign, side_profile, mix in sides]
        )
        _, macro = _combine_terms(
            [(sign, side_profile.values(mix * shared, shared)) for sign, side_profile, mix in sides]
        )
        return by_class, overall | {name: macro[name] for name in MACRO}

    def study(self, rng, metrics=METRICS):
        scenario, size = self.scenario, self.scenario.n_classes
        mixes = [scenario.mix, scenario.mix**self.flattened / (scenario.mix**self.flattened).sum()]
        in_first = rng.random(scenario.n_patients) >= self.share
        slides = self._slides(
            rng, np.where(in_first, *(rng.choice(size, len(in_first), p=mix) for mix in mixes))
        )
        rows, (plain, weaker) = (
            in_first[slides.patient],
            (slides.probabilities(rater) for rater, _ in self.truth),
        )
        models = {"a": plain, "c": np.where(rows[:, None], plain, weaker)}
        table, options = self._table(slides, models)
        results = self._results(
            table.assign(site=np.where(rows, "x", "y")), metrics, cohort="site", **options
        )
        shared = self._held(slides.truth[rows]) & self._held(slides.truth[~rows])
        for (name, values), (_, profile) in zip(models.items(), self.truth, strict=True):
            tests = standard.delong(
                *((slides.truth[mask], slides.patient[mask], values[mask]) for mask in (rows, ~rows))
            )
            tests |= standard.shuffle(
                rng, slides.diagnoses, slides.patient, values.argmax(axis=1), in_first, size
            )
            if name == "c":
                kind = REAL
            elif self.flattened == 1:
                kind = EQUAL
            else:
                kind = "another mix"
            found, gap = (
                _between(results, name, "", "site=x - site=y"),
                self._true_gap(profile, mixes, shared),
            )
            yield Compared(kind, found, gap, tests, "balanced_accuracy" * (kind == "another mix"))


# The method and its constants were chosen on these,
TUNING = [
    Models(Scenario(3, 90, "good", power=1)),
    Models(Scenario(8, 200, "excellent", power=1.5), equal_in="macro_f1"),
    Models(Scenario(12, 400, "good", atypical=0.08, power=1), ERRATIC, "macro_auroc"),
    Models(Scenario(30, 120, "good", several_slides=True, power=1.1), equal_in="macro_f1"),
    Models(Scenario(60, 250, "poor", power=1.2)),
    Runs(Scenario(10, 100, "good", power=1.3)),
    Readers(Scenario(25, 120, "good", power=1.1), 2),
    Readers(Scenario(20, 200, "good", power=1.2), 6, 0.08, 0.6),
    Groups(Scenario(4, 160, "excellent", power=1), 0.2),
    Groups(Scenario(25, 500, "good", power=1.2), 0.25),
    Groups(Scenario(10, 300, "good", several_slides=True, power=1.2), 0.5, 0.5),
    Models(Scenario(5, 150, "good")),
    Models(Scenario(40, 300, "good", power=1.3), equal_in="macro_f1"),
    Models(Scenario(100, 400, "good", atypical=0.05, power=1.1)),
    Runs(Scenario(5, 150, "good", several_slides=True)),
    Readers(Scenario(5, 200, "good"), 5, 0.06),
    Groups(Scenario(5, 300, "good")),
]
# and these are reported.
REPORTED = [
    Models(Scenario(5, 180, "good", power=1.6)),
    Models(Scenario(6, 450, "good", atypical=0.05, power=0.6), ERRATIC, "macro_auroc"),
    Models(Scenario(7, 220, "poor", several_slides=True, design="fixed"), equal_in="macro_f1"),
    Models(Scenario(15, 110, "good", power=1.1)),
    Models(Scenario(16, 320, "good", power=0.6), equal_in="macro_f1"),
    Models(Scenario(14, 280, "excellent", atypical=0.06, several_slides=True, power=1.1)),
    Models(Scenario(40, 160, "good", power=0.9), equal_in="macro_f1"),
    Models(Scenario(100, 350, "good", atypical=0.03, power=1)),
    Runs(Scenario(20, 160, "good", several_slides=True, power=1.1)),
    Readers(Scenario(40, 140, "good", power=1.1), 3),
    Readers(Scenario(12, 250, "good", atypical=0.05, several_slides=True), 1),
    Readers(Scenario(6, 240, "good", power=1.2), 5, 0.05),
    Readers(Scenario(35, 280, "good", power=1.1), 7, 0.08, 0.5),
    Readers(Scenario(30, 160, "good", power=1.1), 3, aid=0),
    Readers(Scenario(15, 140, "good", power=1.1), 5, 0.05, aid=0.1),
    Groups(Scenario(6, 280, "good", power=1.7)),
    Groups(Scenario(12, 420, "good", atypical=0.05, power=1.1), 0.12),
    Groups(Scenario(40, 480, "good", several_slides=True, power=1), 0.4, 0.6),
]
