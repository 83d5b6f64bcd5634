"""What the option aim asks of each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast, get_args

from clineval.core.cases import Rater
from clineval.core.errors import InputError, about
from clineval.core.labels import resolve_label
from clineval.engine.targets import EACH, Target, parse_key
from clineval.inputs.study import Study
from clineval.results.lock import PROBABILITIES, ClassMetric, ModelChoices, Output

_NEEDS: dict[str, tuple[Output, ...]] = {
    "accuracy": (*PROBABILITIES, "confidence"),
    "set_coverage": PROBABILITIES,
    **dict.fromkeys(get_args(ClassMetric), (*PROBABILITIES, "scores")),
}


@dataclass(frozen=True)
class Aims:
    overall: Mapping[str, float] = field(default_factory=dict)
    by_class: Mapping[str, tuple[ClassMetric, float]] = field(default_factory=dict)

    @classmethod
    def behind(cls, choices: ModelChoices) -> "Aims":
        overall = {each.metric: each.aim for each in (choices.cut_off, choices.differential) if each}
        by_class = choices.class_thresholds.items()
        return cls(
            cast(dict[str, float], overall),
            {name: (cast(ClassMetric, each.metric), each.aim) for name, each in by_class},
        )


def _parsed(key: str, study: Study) -> Target:
    target = parse_key("aim", key, study)
    is_known = target.metric in _NEEDS and not (target.metric == "set_coverage" and target.label)
    if not is_known:
        raise InputError(
            f'aim: no choice can promise "{key}". An aim is accuracy (among the answered), set_coverage, or '
            "sensitivity, specificity or ppv with a class or with *, as in sensitivity:*=0.9."
        )
    if target != Target(target.metric, target.rater, label=target.label):
        raise InputError(
            f'aim: "{key}" can name a model and a class, and no more. The cohort is that of tune_on.'
        )
    return target


def _labels(target: Target, model: Rater, study: Study, is_required: bool) -> list[str]:
    assert model.probabilities is not None
    scored = study.cases.select_classes(model.probabilities.outputs)
    if target.label == EACH:
        return scored
    label = resolve_label("class", target.label, study.cases.classes)
    if label not in scored and is_required:
        raise InputError(f'aim: {model.name} gives no score for "{label}", so there is no threshold to set.')
    return [label] if label in scored else []


@about("aim")
def aims_of(model: Rater, is_lead: bool, given: Mapping[str, float], study: Study) -> Aims:
    """An aim for a named class or model goes before one for all. The leading model must suit them all."""
    models: Sequence[str] = [each.name for each in study.cases.select_raters("model")]
    overall: dict[str, float] = {}
    by_class: dict[str, tuple[ClassMetric, float]] = {}
    taken: dict[tuple[str, str], str] = {}
    targets = [(_parsed(key, study), key) for key in given]
    for target, key in sorted(targets, key=lambda each: (each[0].label != EACH, bool(each[0].rater))):
        if target.rater and resolve_label("model", target.rater, models) != model.name:
            continue
        is_required = is_lead or bool(target.rater)
        if model.output not in _NEEDS[target.metric]:
            if is_required:
                needs = "probabilities or a confidence" if target.metric == "accuracy" else "probabilities"
                raise InputError(f'aim: "{key}" needs {needs}, and {model.name} gives {model.output} alone.')
        elif not target.label:
            overall[target.metric] = given[key]
        else:
            labels = _labels(target, model, study, is_required)
            place = target.rater, target.label if target.label == EACH else "".join(labels)
            if labels and taken.setdefault(place, key) != key:
                raise InputError(
                    f'aim: a class has one threshold, which cannot serve both "{taken[place]}" and "{key}". '
                    "Aim at one, and set a pass mark for the other."
                )
            by_class |= dict.fromkeys(labels, (cast(ClassMetric, target.metric), given[key]))
    return Aims(overall, dict(sorted(by_class.items())))
