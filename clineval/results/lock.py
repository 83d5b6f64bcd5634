"""The choices that were made on a tuning cohort.

`locked.toml` is a `Lock`, key for key, so the names of its fields and those of its parts are a stored format.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from clineval.results.estimates import Estimate

LOCK_FILE = "locked.toml"
LOCK_ROLE = "locked choices"  # among a study's inputs
_CHECKSUM_LENGTH = 16

ModelOutput = Literal["probabilities", "one-vs-rest probabilities", "scores", "confidence", "calls"]
PROBABILITY_OUTPUTS: tuple[ModelOutput, ...] = ("probabilities", "one-vs-rest probabilities")
Unit = Literal["case", "patient", "column"]
ClassMetric = Literal["sensitivity", "specificity", "ppv"]


@dataclass(frozen=True)
class Threshold:
    """The least confidence, probability or score that counts, chosen to meet an aim.

    Attributes:
        metric: The metric of the aim.
        aim: The least value that the metric must have.
        patients: How many patients it was sought on.
        value: The threshold, or None if those patients could not show the aim.
        patients_needed: Then about how many could, or None if more would not help.
    """

    metric: Literal["accuracy", "set_coverage", ClassMetric]
    aim: float
    patients: int
    value: float | None = None
    patients_needed: int | None = None


@dataclass(frozen=True)
class Recalibration:
    """A change of probabilities: each is raised to the power and multiplied by its class's factor.

    All are then rescaled. Of one-vs-rest probabilities, the odds are multiplied.
    """

    factors: Mapping[str, float]
    power: float | None = None  # None in the prior correction, which fits nothing


@dataclass(frozen=True)
class ModelChoices:
    """The choices for one model, which apply to each of its runs alike.

    Attributes:
        output: What the model gives for a case.
        classes: Those that it scores or, with calls alone, those that it is known to call.
        runs: How many runs the choices were made on.
        recalibration: The change to its probabilities. All thresholds apply after it.
        cut_off: The threshold of the highest probability, for an answer with the class.
        family_cut_offs: For the other cases, that for an answer with a family, by level of `Lock.families`.
        class_thresholds: For each class that has one, the threshold from which a case is flagged.
        differential: The threshold of a class's probability over its expected share, for the differential.
        expected_shares: Those shares, by class.
    """

    output: ModelOutput
    classes: tuple[str, ...]
    runs: int = 1
    recalibration: Recalibration | None = None
    cut_off: Threshold | None = None
    family_cut_offs: tuple[Threshold, ...] = ()
    class_thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    differential: Threshold | None = None
    expected_shares: Mapping[str, float] = field(default_factory=dict)

    @property
    def deciding_class(self) -> str | None:
        """The class whose threshold makes every call, if there are two classes and no cut-off."""
        if len(self.classes) == 2 and len(self.class_thresholds) == 1 and self.cut_off is None:
            return next(iter(self.class_thresholds))
        return None

    @property
    def changes_calls(self) -> bool:
        """Whether the choices may give a case another class than the model did."""
        return bool(self.recalibration or self.deciding_class)

    @property
    def unshown_thresholds(self) -> list[Threshold]:
        """The thresholds on which all classes depend, and whose aims could not be shown."""
        deciding = self.class_thresholds[self.deciding_class] if self.deciding_class else None
        thresholds = (self.cut_off, self.differential, deciding)
        return [threshold for threshold in thresholds if threshold and threshold.value is None]


@dataclass(frozen=True)
class MadeOn:
    """The cases on which the choices were made.

    Attributes:
        cases: How many there were.
        patients: How many patients they came from.
        fingerprint: The SHA-256 of the leading model's results on them, by which they are known again.
        cohort: The name of their cohort, if the study had cohorts.
        unit: What counted as one case.
        selected_by: The metric by which the leading model won, if it was selected.
        candidates: How many models it was selected from.
    """

    cases: int
    patients: int
    fingerprint: str
    cohort: str = ""
    unit: Unit = "case"
    selected_by: str | None = None
    candidates: int | None = None


@dataclass(frozen=True)
class Lock:
    """All the choices, to be applied unchanged to other cases.

    Attributes:
        model: The leading model, which a later file must hold.
        level: The confidence with which each aim is kept.
        made_on: The cases on which the choices were made.
        models: The choices for each model.
        min_confidence: The option of that name, as it was in tuning.
        families: Each family's classes, level by level.
    """

    model: str
    level: float
    made_on: MadeOn
    models: Mapping[str, ModelChoices]
    min_confidence: float | None = None
    families: tuple[Mapping[str, tuple[str, ...]], ...] = ()

    @property
    def checksum(self) -> str:
        """A hash of the choices, which shows an edit by hand or a file that was cut short."""
        text = json.dumps(asdict(self), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:_CHECKSUM_LENGTH]

    @property
    def lead_choices(self) -> ModelChoices:
        """The choices for the leading model."""
        return self.models[self.model]


@dataclass(frozen=True)
class Selection:
    """How the leading model was selected from the candidates.

    Attributes:
        ranking: Each candidate's result on the cases that all of them share, the best first.
        corrected: The winner's result, corrected for having been selected.
        share_won: The share of the resamples that each candidate won.
    """

    ranking: tuple[Estimate, ...]
    corrected: Estimate
    share_won: Mapping[str, float]

    @property
    def apparent(self) -> Estimate:
        """The winner's result before the correction."""
        return self.ranking[0]
