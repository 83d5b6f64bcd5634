"""A whole reader study: two groups who read without and with aid, with lists, confidence, times and scores.

The true values are worked out here, without clineval, from a very large study.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm, qmc, rankdata

import clineval
from benchmarks.comparisons.raters import Rater, Slides
from benchmarks.comparisons.worlds import EQUAL, REAL, Compared, World
from benchmarks.coverage.simulate import Scenario
from clineval.questions.readers.analysis import compare_models_with_readers, score_average_readers
from clineval.questions.readers.analysis_aid import (
    compare_aid_by_model_call,
    compare_confidence_with_aid,
    compare_reader_groups,
    request_reading_times,
)
from clineval.questions.readers.analysis_case_level import (
    compare_differentials,
    request_accuracy_by_confidence,
    request_teamwork,
)

LEVEL = "one result"  # and no difference
POPULATION, POPULATION_READERS = 30_000, 32
SURE, WORKLOAD = 4, 0.3  # the level of confidence, and the share left to the reader, that are judged
LEAST_CONFIDENCE = 0.6  # under which the model makes no call
ANALYSES = (
    *(
        score_average_readers,
        compare_models_with_readers,
        compare_aid_by_model_call,
        compare_confidence_with_aid,
    ),
    *(compare_reader_groups, request_accuracy_by_confidence, request_reading_times),
    *(compare_differentials, request_teamwork),
)
BETWEEN = "reader_groups=x - reader_groups=y"
# Each result's row: metric, rater, versus, group, view and threshold.
ROWS = {
    "accuracy between groups": ("accuracy", "readers", "", BETWEEN, "", None),
    "balanced accuracy between groups": ("balanced_accuracy", "readers", "", BETWEEN, "", None),
    "AUROC between groups": ("macro_auroc", "readers", "", BETWEEN, "", None),
    "gain in accuracy between groups": ("accuracy", "aided", "readers", BETWEEN, "", None),
    "gain in balanced accuracy between groups": ("balanced_accuracy", "aided", "readers", BETWEEN, "", None),
    "model minus a group": ("accuracy", "model", "readers", "reader_groups=y", "", None),
    "model minus readers in AUROC": ("macro_auroc", "model", "readers", "", "", None),
    "model minus readers when sure": ("sure_accuracy", "model", "readers", "", "with_readers", SURE),
    "model minus readers in lists": ("list_accuracy", "model", "readers", "", "with_readers", None),
    "aid where the model is right": ("accuracy", "aided", "readers", "", "model_right", None),
    "aid where the model is wrong": ("accuracy", "aided", "readers", "", "model_wrong", None),
    "aid on confidence when right": ("confidence_when_right", "aided", "readers", "", "both_ways", None),
    "aid on confidence when wrong": ("confidence_when_wrong", "aided", "readers", "", "both_ways", None),
    "aid on mean time": ("mean_reading_time", "aided", "readers", "", "", None),
    "aid on typical time": ("reading_time_ratio", "aided", "readers", "", "", None),
    "gain by triage": ("triage_accuracy", "model", "readers", "", "with_readers", WORKLOAD),
    "gain by handover": ("handover_accuracy", "model", "readers", "", "with_readers", None),
    "gain by review": ("review_accuracy", "model", "readers", "", "with_readers", None),
    "average AUROC": ("macro_auroc", "readers", "", "", "", None),
    "accuracy at a level": ("level_accuracy", "readers", "", "", "", SURE),
    "follows a wrong model": ("follows_wrong_model", "aided", "", "", "model_wrong", None),
    "ignores a right model": ("ignores_right_model", "aided", "", "", "model_right", None),
    "mean time": ("mean_reading_time", "readers", "", "", "", None),
    "accuracy with triage": ("triage_accuracy", "model", "", "", "with_readers", WORKLOAD),
    "errors flagged": ("errors_flagged", "model", "", "", "with_readers", None),
    "accuracy with review": ("review_accuracy", "model", "", "", "with_readers", None),
}


class Read(NamedTuple):
    calls: np.ndarray
    lists: np.ndarray  # cases by three; -1 after the end
    sure: np.ndarray
    seconds: np.ndarray
    scores: np.ndarray


def _read(beliefs, shift, pace, rng):
    order = np.argsort(-beliefs, axis=1)[:, :3]
    ranked = np.take_along_axis(beliefs, order, axis=1)
    sure = 1 + np.digitize(ranked[:, 0] + shift + rng.normal(0, 0.08, len(beliefs)), [0.5, 0.65, 0.8, 0.93])
    seconds = 40 * np.exp(pace + 1.5 * (1 - ranked[:, 0]) + rng.normal(0, 0.5, len(beliefs)))
    # With two classes the score is a rating from 1 to 5.
    scores = np.digitize(beliefs, [0.05, 0.25, 0.6, 0.9]) if beliefs.shape[1] == 2 else beliefs.round(3)
    lists = np.where((ranked > 0.1) | (np.arange(order.shape[1]) == 0), order, -1)
    return Read(order[:, 0], lists, sure, seconds, scores)


def _areas(truth, scores):
    """Each class's AUROC."""
    own = truth[:, None] == np.arange(scores.shape[1])
    size = own.sum(axis=0)
    return ((rankdata(scores, axis=0) * own).sum(axis=0) / size - (size + 1) / 2) / (len(truth) - size)


@dataclass(frozen=True)
class ReaderStudy(World):
    in_groups: tuple = (5, 5)
    spread: float = 1.0  # of the readers' skill, trust in the model, confidence and pace
    share_read: float = 1.0
    apart: float = 0.0  # the second group's lack of skill. With none, the groups are alike in everything
    skill: float = 0.9

    def __str__(self):
        read = f" of {self.share_read:.0%} each" * (self.share_read < 1)
        groups = "{} and {} {} readers".format(*self.in_groups, "unlike" if self.apart else "like")
        return f"reader study, {groups}{read}; {self.scenario}"

    @property
    def are_random(self):
        """Fewer than five in all are the same people in every study. Otherwise each group has five."""
        return sum(self.in_groups) >= 5

    def _traits(self, sizes, rng=None):
        """For each group, readers by traits in standard deviations: drawn, or else evenly spread."""
        if rng is not None and self.are_random:
            return [rng.standard_normal((size, 5)) for size in sizes]
        return [norm.ppf(qmc.LatinHypercube(5, scramble=False, seed=1).random(size)) for size in sizes]

    def _reads(self, slides, traits):
        """The model's probabilities, and each reader's group, read without aid, and read with aid."""
        model, reads = slides.probabilities(Rater()), []
        for group, (skill, trust, shift, pace, saving) in (
            (group, trait) for group, own in enumerate(traits) for trait in self.spread * own
        ):
            alone = slides.probabilities(Rater(self.skill - group * self.apart + 0.06 * skill))
            trust = np.clip(0.35 + 0.08 * trust, 0, 1)
            aided = softmax((1 - trust) * np.log(alone + 1e-300) + trust * np.log(model + 1e-300), axis=1)
            before = _read(alone, 0.03 * shift, 0.3 * pace, slides.rng)
            after = _read(aided, 0.03 * shift + 0.03, 0.3 * pace - 0.1 + 0.08 * saving, slides.rng)
            reads.append((group, before, after))
        return model, reads

    @cached_property
    def truth(self):
        rng, size = np.random.default_rng(0), self.scenario.n_classes
        truth = rng.choice(size, POPULATION * (1 if self.are_random else 8), p=self.scenario.mix)
        slides = Slides(self.scenario, rng, truth, np.arange(len(truth)))
        sizes = [POPULATION_READERS] * 2 if self.are_random else self.in_groups
        model, reads = self._reads(slides, self._traits(sizes))
        group = np.array([read[0] for read in reads])
        # Each reader of the population counts as the study's readers of that group do.
        weights = (np.array(self.in_groups) / np.array(sizes))[group] / sum(self.in_groups)
        by_class = np.array(
            [
                [np.bincount(truth, read.calls == truth) / np.bincount(truth) for read in (before, after)]
                + [_areas(truth, before.scores)]
                for _, before, after in reads
            ]
        )
        if self.are_random:
            by_class = np.repeat(
                [by_class[group == group_index].mean(axis=0) for group_index in (0, 1)], self.in_groups, 0
            )
        return _true_values(truth, model, reads, group, weights), by_class, _areas(truth, model)

    def _macro_values(self, truth, read):
        """Each reader's macro average is over the classes that the reader had."""
        _, by_class, of_model = self.truth
        held = np.array([self._held(truth[rows]) for rows in read])
        before, after, area = ((by_class * held[:, None]).sum(axis=2) / held.sum(axis=1)[:, None]).T

        def between(values):
            return values[: self.in_groups[0]].mean() - values[self.in_groups[0] :].mean()

        return {
            "balanced accuracy between groups": between(before),
            "gain in balanced accuracy between groups": between(after - before),
            "AUROC between groups": between(area),
            "model minus readers in AUROC": (held @ of_model / held.sum(axis=1) - area).mean(),
            "average AUROC": area.mean(),
        }

    def _reader_table(self, slides, model, reads, read):
        classes, names, columns = self.scenario.classes, np.array([*self.scenario.classes, ""]), {}
        for place, (_, *both) in enumerate(reads):
            for name, side_read in zip((f"r{place}", f"r{place}a"), both, strict=True):
                lists = [";".join(filter(None, row)) for row in names[side_read.lists].tolist()]
                own = {name: lists, f"{name}_sure": side_read.sure, f"{name}_seconds": side_read.seconds}
                own |= {
                    f"{name}_p_{label}": values
                    for label, values in zip(classes, side_read.scores.T, strict=True)
                }
                columns |= {key: pd.Series(values).where(read[place]) for key, values in own.items()}
        table, options = self._table(slides, {"model": model})
        readers = [f"r{place}" for place in range(len(reads))]
        return pd.concat([table, pd.DataFrame(columns)], axis=1), options | {
            "aided": {name: f"{name}a" for name in readers},
            "reader_groups": {"x": readers[: self.in_groups[0]], "y": readers[self.in_groups[0] :]},
            "reader_confidence": "{reader}_sure",
            "reading_time": "{reader}_seconds",
            "reader_scores": {classes[1]: f"{{reader}}_p_{classes[1]}"}
            if len(classes) == 2
            else "{reader}_p_{}",
        }

    def study(self, rng):
        slides = self._slides(rng)
        model, reads = self._reads(slides, self._traits(self.in_groups, rng))
        read = (rng.random((len(reads), len(slides.diagnoses))) < self.share_read)[:, slides.patient]
        table, options = self._reader_table(slides, model, reads, read)
        options |= {"ranked": ";", "min_confidence": LEAST_CONFIDENCE, "replicates": 400}
        with patch("clineval.engine.run.list_analyses", return_value=ANALYSES):
            metrics = list(dict.fromkeys(row[0] for row in ROWS.values()))
            results = clineval.evaluate(
                table, case="case", patient="patient", metrics=metrics, **options
            ).tidy()
        keys = ["metric", "rater", "versus", "group", "view", "threshold"]
        found = {
            tuple(row[key] for key in keys): row for row in results.replace({np.nan: None}).to_dict("records")
        }
        true = self.truth[0] | self._macro_values(slides.truth, read)
        for name, row in ((name, found[key]) for name, key in ROWS.items() if key in found):
            numbers = {
                key: np.nan if row[key] is None else row[key] for key in ("estimate", "conf_low", "conf_high")
            }
            if row["metric"] == "reading_time_ratio":
                numbers = {key: np.log(value) for key, value in numbers.items()}
            is_null = "between groups" in name and not self.apart and self.share_read == 1
            if is_null:
                kind = EQUAL
            elif row["versus"] or " - " in row["group"]:
                kind = REAL
            else:
                kind = LEVEL
            p_value = np.nan if row["p_unadjusted"] is None else row["p_unadjusted"]
            rows = pd.DataFrame([{"metric": name, "label": "", "p_unadjusted": p_value, **numbers}])
            yield Compared(kind, rows, ({}, {name: 0.0 if is_null else true[name]}), {})


def _true_values(truth, model, reads, group, weights):
    """Of all that does not depend on which classes a study holds."""
    top, sureness = model.argmax(axis=1), model.max(axis=1)
    calls = np.where(sureness >= LEAST_CONFIDENCE, top, -1)
    is_right, is_wrong = calls == truth, (calls >= 0) & (calls != truth)
    before, after = (
        Read(*map(np.array, zip(*(reader[side] for reader in reads), strict=True))) for side in (1, 2)
    )
    right, aided = before.calls == truth, after.calls == truth
    by_sureness, flagged = np.argsort(-sureness), (calls >= 0) & (before.calls != calls)
    sure = before.sure >= SURE
    matched = np.r_[0, np.cumsum((top == truth)[by_sureness])][sure.sum(axis=1)]
    place = (model > model[np.arange(len(truth)), truth, None]).sum(axis=1)
    passed_on = sureness <= np.quantile(sureness, WORKLOAD)
    triage = np.where(passed_on, right, is_right)
    # The reviewer is any other reader.
    pairs = list(permutations(range(len(reads)), 2))
    reviewed = np.average(
        [np.where(flagged[first], right[second], right[first]).mean() for first, second in pairs],
        weights=[weights[first] * weights[second] for first, second in pairs],
    )

    def mean(values, among=True):
        return weights @ np.mean(values, axis=1, where=np.broadcast_to(among, values.shape))

    def pool_reads(values, among):
        return weights @ (values & among).sum(axis=1) / (weights @ among.sum(axis=1))

    def between(values):
        return values[group == 0].mean() - values[group == 1].mean()

    return {
        "accuracy between groups": between(right),
        "gain in accuracy between groups": between(aided) - between(right),
        "model minus a group": is_right.mean() - right[group == 1].mean(),
        "model minus readers when sure": weights @ matched / (weights @ sure.sum(axis=1))
        - pool_reads(right, sure),
        "model minus readers in lists": mean(place < (before.lists >= 0).sum(axis=2))
        - mean((before.lists == truth[:, None]).any(axis=2)),
        "aid where the model is right": mean(aided, is_right) - mean(right, is_right),
        "aid where the model is wrong": mean(aided, is_wrong) - mean(right, is_wrong),
        "aid on confidence when right": mean(after.sure, aided) - mean(before.sure, right),
        "aid on confidence when wrong": mean(after.sure, ~aided) - mean(before.sure, ~right),
        "aid on mean time": mean(after.seconds - before.seconds),
        "aid on typical time": mean(np.log(after.seconds / before.seconds)),
        "gain by triage": mean(triage) - mean(right),
        "gain by handover": mean(np.where(calls < 0, right, is_right)) - mean(right),
        "gain by review": reviewed - mean(right),
        "accuracy at a level": pool_reads(right, before.sure == SURE),
        "follows a wrong model": pool_reads(after.calls == calls, right & is_wrong),
        "ignores a right model": pool_reads(~aided, ~right & is_right),
        "mean time": mean(before.seconds),
        "accuracy with triage": mean(triage),
        "errors flagged": pool_reads(flagged, ~right),
        "accuracy with review": reviewed,
    }


# The rules for an AUROC near 1 were chosen on these,
TUNING = [
    ReaderStudy(Scenario(2, 114, "good", power=0.6), (5, 5), apart=0.1),
    ReaderStudy(Scenario(2, 200, "good", power=1.5), (2, 2), skill=1.1),
    ReaderStudy(Scenario(8, 150, "good", power=1.2), (2, 2)),
    ReaderStudy(Scenario(10, 120, "good", power=1.2), (5, 6), 0.5),
]
# and these are reported. The first seven also showed the need for one of them, and for the log scale of a
# mean time. The last two were run only afterwards.
REPORTED = [
    ReaderStudy(Scenario(2, 160, "good", power=0.9), (6, 5)),
    ReaderStudy(Scenario(2, 90, "poor", several_slides=True, power=0.5), (2, 2), apart=0.15),
    ReaderStudy(Scenario(4, 300, "good", atypical=0.05, power=0.7), (5, 5), 1.5, apart=0.12),
    ReaderStudy(Scenario(6, 100, "good", several_slides=True, power=1.3), (2, 2)),
    ReaderStudy(Scenario(15, 200, "good", power=1.1), (5, 9), share_read=0.5, apart=0.12),
    ReaderStudy(Scenario(25, 130, "good", atypical=0.04, power=1.1), (5, 5), 0.3),
    ReaderStudy(Scenario(12, 250, "excellent", atypical=0.03, power=1), (2, 2), apart=0.15),
    ReaderStudy(Scenario(2, 240, "good", power=1.2), (7, 5), 1.3, apart=0.1),
    ReaderStudy(Scenario(2, 130, "poor", power=0.3), (5, 6), 0.7, skill=1.05),
]
