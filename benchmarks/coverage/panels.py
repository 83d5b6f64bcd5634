"""A panel of simulated readers: their average, and their agreement. Differences are in ../comparisons."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import clineval
from benchmarks.coverage.simulate import Scenario
from benchmarks.coverage.truths import choose_watched_classes, of_calls

AVERAGES = ["accuracy", "balanced_accuracy", "macro_f1", "sensitivity"]
AGREEMENT = [
    "pairwise_kappa",
    "fleiss_kappa",
    "krippendorff_alpha",
    "gwet_ac1",
    "percent_agreement",
    "specific_agreement",
]
READER_SKILL = 0.9  # of the model's signal
CASE_DIFFICULTY = 0.5  # share of the noise that all raters of a slide have in common


@dataclass(frozen=True)
class Panel:
    scenario: Scenario
    n_readers: int
    skill_sd: float = 0.0
    share_read: float = 1.0

    def __str__(self):
        kind = "varied" if self.skill_sd > 0.05 else "similar"
        share = f" of {self.share_read:.0%} each" * (self.share_read < 1)
        return f"{self.n_readers} {kind} readers{share}; {self.scenario}"

    @property
    def random_readers(self):
        return self.n_readers >= 5

    def typical_skills(self, count):
        return READER_SKILL + self.skill_sd * norm.ppf((np.arange(count) + 0.5) / count)

    def skills(self, rng):
        """Five or more readers are a new sample in each run; fewer are the same people every time."""
        if self.random_readers:
            return rng.normal(READER_SKILL, self.skill_sd, self.n_readers)
        return self.typical_skills(self.n_readers)

    def calls(self, rng, diagnoses, patient, skills):
        """The model's calls, then each reader's."""
        pattern, common = self.scenario.evidence(rng, diagnoses, patient)
        for skill in [1.0, *skills]:
            own = self.scenario.evidence(rng, diagnoses, patient)[1]
            noise = np.sqrt(CASE_DIFFICULTY) * common + np.sqrt(1 - CASE_DIFFICULTY) * own
            yield self.scenario.probabilities(pattern, noise, skill).argmax(axis=1)


PANELS = [
    Panel(Scenario(15, 600, "good"), 2, 0.15),
    Panel(Scenario(5, 150, "good", several_slides=True), 2, 0.03, 0.7),
    Panel(Scenario(15, 300, "good"), 5, 0.03),
    Panel(Scenario(15, 300, "good", atypical=0.05), 5, 0.15, 0.4),
    Panel(Scenario(5, 300, "good", several_slides=True), 5, 0.15),
    Panel(Scenario(15, 150, "good"), 12, 0.15),
    Panel(Scenario(5, 300, "poor"), 12, 0.03, 0.4),
]


def _agreement(calls, scenario):
    """Of two readers, on an unweighted sample. With two calls a case, alpha tends to Fleiss' kappa."""
    first, second = calls
    shares = np.bincount(np.concatenate(calls), minlength=scenario.n_classes) / (2 * len(first))
    agreeing, chance = (first == second).mean(), shares @ (1 - shares) / (scenario.n_classes - 1)
    pooled = fleiss_kappa(aggregate_raters(np.column_stack(calls))[0])
    found = {
        ("pairwise_kappa", ""): cohen_kappa_score(first, second),
        ("fleiss_kappa", ""): pooled,
        ("krippendorff_alpha", ""): pooled,
        ("gwet_ac1", ""): (agreeing - chance) / (1 - chance),
        ("percent_agreement", ""): agreeing,
    }
    for which, index in choose_watched_classes(scenario).items():
        specific = ((first == index) & (second == index)).mean() / shares[index]
        found["specific_agreement", which] = specific
        found["fleiss_kappa", which] = (specific - shares[index]) / (1 - shares[index])
    return found


class PanelTruth:
    def __init__(self, panel):
        rng, scenario = np.random.default_rng(0), panel.scenario
        truth, weights = scenario.population(rng, 300_000, 10_000)
        skills = panel.typical_skills(25) if panel.random_readers else panel.skills(rng)
        scored = [
            of_calls(truth, calls, weights, scenario.n_classes)
            for calls in panel.calls(rng, truth, np.arange(len(truth)), skills)
        ]
        # For each rater: accuracy (in every column), sensitivity and F1, by class.
        values = np.array(
            [
                [np.full(scenario.n_classes, overall["accuracy"]), by_class["sensitivity"], by_class["f1"]]
                for by_class, overall in scored
            ]
        )
        self.readers = values[1:]
        if panel.random_readers:
            self.readers = np.repeat(self.readers.mean(axis=0, keepdims=True), panel.n_readers, axis=0)
        self.agreement = {}
        if panel.n_readers == 2:
            sample = rng.choice(scenario.n_classes, 500_000, p=scenario.mix)
            self.agreement = _agreement(
                list(panel.calls(rng, sample, np.arange(len(sample)), skills))[1:], scenario
            )


def _means(values, seen, scenario):
    """`seen` is readers by classes: each reader's macro average is over the classes that it had."""
    macro = (values * seen[:, None]).sum(axis=2) / seen.sum(axis=1)[:, None]
    found = {(name, ""): value for name, value in zip(AVERAGES, macro.mean(axis=0), strict=False)}
    for which, index in choose_watched_classes(scenario).items():
        if seen[:, index].any():
            found["sensitivity", which] = values[seen[:, index], 1, index].mean()
    return found


def run(panel, truth, seed, **options):
    """Rows of key, true value, estimate and limits."""
    scenario, rng = panel.scenario, np.random.default_rng([seed, panel.n_readers, 1])
    diagnoses, names = scenario.diagnoses(rng), np.array(scenario.classes, dtype=object)
    patient = scenario.patients_of_slides(rng, len(diagnoses))
    model, *readers = panel.calls(rng, diagnoses, patient, panel.skills(rng))
    read = rng.random((len(readers), len(diagnoses))) < panel.share_read
    columns = {
        f"r{index}": np.where(read[index, patient], names[calls], None) for index, calls in enumerate(readers)
    }
    table = pd.DataFrame(
        {"truth": names[diagnoses[patient]], "patient": patient, "first": names[model], **columns}
    )
    tidy = clineval.evaluate(
        table,
        predicted="first",
        readers=list(columns),
        metrics=AVERAGES + AGREEMENT * bool(truth.agreement),
        design=scenario.design,
        seed=seed,
        **options,
    ).tidy()
    which = {"": ""} | {
        scenario.classes[index]: name for name, index in choose_watched_classes(scenario).items()
    }
    rows = tidy[(tidy["view"] == "") & tidy["label"].isin(which)]
    found = {(row.rater, row.versus, row.metric, which[row.label]): row for row in rows.itertuples()}
    seen = np.array([np.isin(range(scenario.n_classes), diagnoses[case_mask]) for case_mask in read])
    wanted = [
        ("average reader", "readers", "", _means(truth.readers, seen, scenario)),
        ("agreement", "readers", "", truth.agreement),
        ("agreement", "r0", "r1", truth.agreement),
    ]
    return [
        (view, *key, None, value, row.estimate, row.conf_low, row.conf_high)
        for view, rater, versus, values in wanted
        for key, value in values.items()
        if (row := found.get((rater, versus, *key)))
    ]
