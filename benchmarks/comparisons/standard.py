"""The standard tests, written apart from clineval. Each gives p values by metric and class."""

import numpy as np
from scipy.stats import norm

SWAPS = 999


def _by_patient(patient, values):
    sums = np.zeros((patient.max() + 1, values.shape[1]))
    np.add.at(sums, patient, values)
    return sums


def _share_below(scores, points):
    """Ties count half."""
    scores = np.sort(scores)
    return (
        (np.searchsorted(scores, points, "left") + np.searchsorted(scores, points, "right")) / 2 / len(scores)
    )


def _placements(truth, scores, classes):
    """Each class's AUROC, and cases by classes of DeLong's terms, whose squares add up to its variance."""
    areas, terms = [], []
    for index in classes:
        own, term = truth == index, np.zeros(len(truth))
        cases, others = scores[own, index], scores[~own, index]
        for side, placed in ((own, _share_below(others, cases)), (~own, 1 - _share_below(cases, others))):
            term[side] = (placed - placed.mean()) / np.sqrt(len(placed) * max(len(placed) - 1, 1))
        areas.append(placed.mean())
        terms.append(term)
    return np.array(areas), np.transpose(terms)


def delong(first, second):
    """Each side is truth, patient and scores. A patient's terms are summed, as by Obuchowski (1997)."""
    classes = np.intersect1d(first[0], second[0])
    if len(classes) < 2:
        return {}
    kept = [[array[np.isin(side[0], classes)] for array in side] for side in (first, second)]
    (one, terms), (other, theirs) = (_placements(truth, scores, classes) for truth, _, scores in kept)
    sums = _by_patient(np.concatenate([kept[0][1], kept[1][1]]), np.vstack([terms, -theirs]))
    statistics = {("macro_auroc", None): (one - other).mean() / np.linalg.norm(sums.mean(axis=1))}
    statistics |= {
        ("auroc", index): z
        for index, z in zip(classes, (one - other) / np.linalg.norm(sums, axis=0), strict=True)
    }
    return {key: 2 * norm.sf(abs(z)) for key, z in statistics.items()}


def _counts(truth, patient, calls, size):
    """Patients by true positives, cases and calls of each class."""
    true, called = np.eye(size)[truth], np.eye(size)[calls]
    return _by_patient(patient, np.hstack([true * called, true, called]))


def _measures(counts, averaged):
    tp, true, called = np.split(counts, 3, axis=1)
    return {
        "accuracy": tp.sum(axis=1) / true.sum(axis=1),
        "balanced_accuracy": (tp / true)[:, averaged].mean(axis=1),
        "macro_f1": (2 * tp / (true + called))[:, averaged].mean(axis=1),
    }


def _p_values(pairs, averaged):
    """Of the mean gap over pairs of counts. Their first row is the study's, and the others are rearranged."""
    measured = [(_measures(first, averaged), _measures(second, averaged)) for first, second in pairs]
    gaps = {name: np.abs(sum(one[name] - other[name] for one, other in measured)) for name in measured[0][0]}
    return {(name, None): (gap >= gap[0] - 1e-12).mean() for name, gap in gaps.items()}


def swap(rng, truth, patient, first, second, size):
    """Swaps the sides within patients. Each is a list of calls: of runs, of readers, or of one rater."""
    swaps, pairs = np.vstack([np.zeros(patient.max() + 1), rng.random((SWAPS, patient.max() + 1)) < 0.5]), []
    for calls in zip(*np.broadcast_arrays(first, second), strict=True):
        one, other = (_counts(truth, patient, rater_calls, size) for rater_calls in calls)
        moved = swaps @ (other - one)
        pairs.append((one.sum(axis=0) + moved, other.sum(axis=0) - moved))
    return _p_values(pairs, np.unique(truth))


def shuffle(rng, diagnoses, patient, calls, in_first, size):
    """Shuffles the patients of each class between two groups."""
    shared = np.intersect1d(diagnoses[in_first], diagnoses[~in_first])
    counts = _counts(diagnoses[patient], patient, calls, size) * np.isin(diagnoses, shared)[:, None]
    places = np.argsort(diagnoses + rng.random((SWAPS, len(diagnoses))), axis=1)
    groups = np.empty(places.shape)
    np.put_along_axis(groups, places, in_first[np.argsort(diagnoses, kind="stable")], axis=1)
    first = np.vstack([in_first, groups]) @ counts
    found = _p_values([(first, counts.sum(axis=0) - first)], shared)
    # Within classes it tests accuracy at equal mixes, which is another question than the plain difference.
    return {key: p for key, p in found.items() if key[0] == "balanced_accuracy"}
