"""Tune on a simulated cohort, and measure each choice on a very large one by arithmetic of its own."""

import numpy as np
from scipy.special import softmax

from benchmarks.choices.worlds import FAMILY_COUNT
from clineval.engine.case_set import CaseSet
from clineval.inputs.loading import load
from clineval.intervals.resampler import Scheme
from clineval.questions.choices.analysis_tuning import choose

ACCURACY, COVERAGE, SENSITIVITY, SPECIFICITY, PPV = 0.9, 0.9, 0.8, 0.99, 0.85


def tuned(world, patients, rng, accuracy):
    aim = {"accuracy": accuracy, "set_coverage": COVERAGE, "sensitivity:c000": SENSITIVITY}
    aim |= {"ppv:c001": PPV, "specificity:c004": SPECIFICITY}
    families = {f"F{place}": world.classes[place::FAMILY_COUNT] for place in range(FAMILY_COUNT)}
    study, options = load(
        world.table(world.draw(patients, rng)),
        truth="truth",
        probabilities="p_{}",
        case="case",
        patient="patient",
        aim=aim,
        recalibrate=world.recalibrate,
        families=families if world.family_signal else None,
    )
    with np.errstate(all="ignore"):
        return choose(
            CaseSet(study.cases, Scheme(), ()), study, options, lambda share: None
        ).lock.lead_choices


def most_possible(confidence, right, aim):
    """The largest share that any cut-off answers at this accuracy."""
    order = np.argsort(-confidence)
    reached = np.cumsum(right[order]) >= aim * np.arange(1, len(order) + 1)
    ends = np.append(np.diff(confidence[order]) < 0, True)
    return (np.flatnonzero(reached & ends).max(initial=-1) + 1) / len(order)


def on_new_patients(world, choices, new):
    """What each choice achieves. An aim that could not be shown promises nothing, and has no entry."""
    values, truth = np.vstack(new.runs), np.tile(new.truth, len(new.runs))
    if by := choices.recalibration:
        factors = np.log([by.factors[name] for name in world.classes])
        values = softmax(by.power * np.log(np.maximum(values, 1e-6)) + factors, axis=1)
    confidence, call = values.max(axis=1), values.argmax(axis=1)
    answered = confidence >= (np.inf if choices.cut_off.value is None else choices.cut_off.value)
    found = {
        "answered": answered.mean(),
        "possible": most_possible(confidence, call == truth, choices.cut_off.aim),
    }
    if answered.any():
        found["accuracy"] = np.mean((call == truth)[answered])
    for cut_off in (candidate for candidate in choices.family_cut_offs if candidate.value is not None):
        sums = values @ np.eye(FAMILY_COUNT)[world.family_of]
        backs_off = ~answered & (sums.max(axis=1) >= cut_off.value) & (sums.max(axis=1) > 0.5)
        found["family"] = np.mean((sums.argmax(axis=1) == world.family_of[truth])[backs_off])
    if choices.differential.value is not None:
        shares = np.array([choices.expected_shares[name] for name in world.classes])
        listed = values / shares >= choices.differential.value
        listed[np.arange(len(call)), call] = True
        holds, is_rare = listed[np.arange(len(call)), truth], truth >= world.n_classes - world.n_classes // 3
        found |= {
            "set_coverage": holds.mean(),
            "rare": holds[is_rare].mean(),
            "length": listed.sum(axis=1).mean(),
        }
    for name, class_threshold in choices.class_thresholds.items():
        if class_threshold.value is not None:
            alert, own = (
                values[:, world.classes.index(name)] >= class_threshold.value,
                truth == world.classes.index(name),
            )
            found[class_threshold.metric] = {
                "sensitivity": alert[own],
                "specificity": ~alert[~own],
                "ppv": own[alert],
            }[class_threshold.metric].mean()
    return found


def missed(results, accuracy):
    """For each aim, the share of all studies in which a threshold was set and fell short."""
    aims = {"accuracy": accuracy, "family": accuracy, "set_coverage": COVERAGE}
    aims |= {"sensitivity": SENSITIVITY, "specificity": SPECIFICITY, "ppv": PPV}
    return {name: np.mean([result.get(name, 1) < aim for result in results]) for name, aim in aims.items()}
