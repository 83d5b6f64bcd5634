"""Other views of the same cases. Each changes the weights, the classes or the calls, and no measure."""

from dataclasses import replace

import numpy as np

from clineval.analyses.setting import Setting
from clineval.errors import InputError
from clineval.inputs.cases import NO_CALL, Floats, Ints, Probabilities, Rater, most_probable
from clineval.inputs.study import Families


def under_target_mix(setting: Setting, shares: Floats) -> Setting:
    """Reweight the true classes. Cases of a class with no share in the target have no part in the view."""
    missing = replace(setting, target=shares).lacking(setting.cases.truth >= 0)
    if missing:
        raise InputError(
            f"target_mix gives a share to {', '.join(missing)}, but {setting.group or 'the study'} "
            "has no such case, so nothing shows how it would be called. "
            "Leave it out of target_mix, or merge it with rename."
        )
    cases = setting.cases.take(shares[setting.cases.truth] > 0)
    return replace(
        setting, cases=cases, view="target", target=shares, scheme=replace(setting.scheme, fixed_mix=True)
    )


def in_families(setting: Setting, families: Families) -> Setting:
    """Each call becomes its family, and the members' probabilities add up."""
    membership = families.of_class[:, None] == np.arange(len(families.names))

    def coarse(codes: Ints) -> Ints:
        return np.where(codes >= 0, families.of_class[np.maximum(codes, 0)], codes)

    def merged(rater: Rater) -> Rater:
        held = rater.probabilities
        if held is not None:
            # One-vs-rest scores do not add, so with those only a family of one keeps a probability.
            outputs = (held.outputs @ membership) & (held.exclusive | (membership.sum(axis=0) == 1))
            held = Probabilities(np.minimum(held.values @ membership, 1) * outputs, outputs, held.exclusive)
        ranked = None if rater.ranked is None else _without_repeats(coarse(rater.ranked))
        return replace(rater, calls=coarse(rater.calls), probabilities=held, ranked=ranked)

    cases = setting.cases
    raters = tuple(merged(rater) for rater in cases.raters if rater.role != "vote")
    cases = replace(cases, classes=families.names, truth=coarse(cases.truth), raters=raters, ordered=False)
    return replace(setting, cases=cases, view="families", costs=None, families=None)


def _without_repeats(ranked: Ints) -> Ints:
    repeated = np.tril(ranked[:, :, None] == ranked[:, None, :], -1).any(axis=2)
    order = np.argsort(repeated, axis=1, kind="stable")
    return np.take_along_axis(np.where(repeated, NO_CALL, ranked), order, axis=1)


def with_cheapest_calls(setting: Setting, costs: Floats) -> Setting | None:
    """Each model makes the call of least expected cost; that may be no call, if no call has a price."""

    def cheapest(rater: Rater, held: Probabilities) -> Rater:
        expected = held.values @ costs[:, :-1]
        calls = most_probable(-expected, setting.cases.classes)
        calls = np.where(held.values @ costs[:, -1] < expected.min(axis=1), NO_CALL, calls)
        return Rater(rater.name, rater.role, np.where(held.present, calls, rater.calls))

    raters = tuple(
        cheapest(rater, rater.probabilities)
        for rater in setting.cases.with_role("model")
        if rater.probabilities is not None and rater.probabilities.exclusive
    )
    return (
        replace(setting, cases=replace(setting.cases, raters=raters), view="least_cost") if raters else None
    )
