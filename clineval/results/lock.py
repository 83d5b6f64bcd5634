"""What was chosen on a tuning cohort. `locked.toml` is a `Lock`, key for key."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from clineval.results.estimates import Estimate

LOCK_FILE = "locked.toml"
LOCK_ROLE = "locked choices"  # among a study's inputs

Output = Literal["probabilities", "one-vs-rest probabilities", "scores", "confidence", "calls"]
PROBABILITIES: tuple[Output, ...] = ("probabilities", "one-vs-rest probabilities")
Unit = Literal["case", "patient", "column"]
ClassMetric = Literal["sensitivity", "specificity", "ppv"]


@dataclass(frozen=True)
class Threshold:
    """The least confidence, probability or score that counts."""

    metric: Literal["accuracy", "set_coverage", ClassMetric]
    aim: float
    patients: int  # on whom it was sought
    value: float | None = None  # None if they could not show the aim
    patients_needed: int | None = None  # then about how many could; None if more would not help


@dataclass(frozen=True)
class Recalibration:
    """Each probability is raised to the power and multiplied by its class's factor, and all are rescaled.

    Of one-vs-rest probabilities, the odds are multiplied.
    """

    factors: Mapping[str, float]
    power: float | None = None  # None in the prior correction, which fits nothing


@dataclass(frozen=True)
class ModelChoices:
    """They apply to each of the model's runs alike."""

    output: Output
    classes: tuple[str, ...]  # those that it scores or, with calls alone, those that it is known to call
    runs: int = 1
    recalibration: Recalibration | None = None  # all thresholds are of its probabilities
    cut_off: Threshold | None = None  # of the highest probability, for an answer with the class
    family_cut_offs: tuple[Threshold, ...] = ()  # for the rest, by level of `Lock.families`
    class_thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    differential: Threshold | None = None  # of a class's probability over its expected share
    expected_shares: Mapping[str, float] = field(default_factory=dict)

    @property
    def deciding_class(self) -> str | None:
        """With two classes and no cut-off, the threshold of one makes every call."""
        is_so = len(self.classes) == 2 and len(self.class_thresholds) == 1 and self.cut_off is None
        return next(iter(self.class_thresholds)) if is_so else None

    @property
    def changes_calls(self) -> bool:
        return bool(self.recalibration or self.deciding_class)

    @property
    def unshown(self) -> list[Threshold]:
        """The aims on which all classes depend, and that could not be shown."""
        deciding = self.class_thresholds[name] if (name := self.deciding_class) else None
        return [each for each in (self.cut_off, self.differential, deciding) if each and each.value is None]


@dataclass(frozen=True)
class MadeOn:
    cases: int
    patients: int
    fingerprint: str  # SHA-256 of the leading model's results on them, by which they are known again
    cohort: str = ""
    unit: Unit = "case"
    selected_by: str | None = None  # the metric by which the leading model won
    candidates: int | None = None


@dataclass(frozen=True)
class Lock:
    model: str  # the one that leads, and that a later file must hold
    level: float  # the confidence with which each aim is kept
    made_on: MadeOn
    models: Mapping[str, ModelChoices]
    min_confidence: float | None = None
    families: tuple[Mapping[str, tuple[str, ...]], ...] = ()  # each family's classes, level by level

    @property
    def checksum(self) -> str:
        """By which an edit by hand, or a file that was cut short, is known."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:16]

    @property
    def of_lead(self) -> ModelChoices:
        return self.models[self.model]


@dataclass(frozen=True)
class Selection:
    ranking: tuple[Estimate, ...]  # best first, on the cases that all candidates share
    corrected: Estimate
    share_won: Mapping[str, float]  # of the resamples

    @property
    def apparent(self) -> Estimate:
        return self.ranking[0]
