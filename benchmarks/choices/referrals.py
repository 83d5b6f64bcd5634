"""Simulated doctors who see something that the model does not, so that their labels are selective."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import clineval

SHARES = (0.7, 0.5, 0.35, 0.2)
_BARS = -ndtri(SHARES)  # above which a hunch leads to a referral
_SPREAD_OF_HUNCH = (1 + 0.5**2 + 2**2) ** 0.5


def patients(size, rng, noise=0.5):
    """Whether each is ill, the model's probability, and a doctor's hunch, which is standard normal."""
    seen_by_all, seen_by_doctors = rng.standard_normal((2, size))
    ill = rng.random(size) < expit(-2 + 1.5 * seen_by_all + 0.8 * seen_by_doctors)
    model = expit(-2 + 1.5 * (seen_by_all + noise * rng.standard_normal(size)))
    hunch = seen_by_all + 0.5 * seen_by_doctors + 2 * rng.standard_normal(size)
    return ill, model, hunch / _SPREAD_OF_HUNCH


def study(size, rng, noise=0.5):
    (ill, model, hunch), doctor = patients(size, rng, noise), rng.integers(len(SHARES), size=size)
    diagnosis = np.where(hunch > _BARS[doctor], np.where(ill, "cancer", "benign"), "")
    return pd.DataFrame(
        {"truth": diagnosis, "p_cancer": model, "doctor": [f"d{number}" for number in doctor]}
    )


def known_answers(rng, noise=0.5, size=2_000_000):
    """At each share but the first, with every diagnosis known: found by the doctor, by the model among the
    lenient doctor's referrals, and by the model among all."""
    ill, model, hunch = patients(size, rng, noise)
    order = np.argsort(-model)
    among_referred = order[hunch[order] > _BARS[0]]
    return [
        (
            np.mean(ill & (hunch > bar)),
            *(ill[ranking[: int(share * size)]].sum() / size for ranking in (among_referred, order)),
        )
        for share, bar in zip(SHARES[1:], _BARS[1:], strict=True)
    ]


def estimates(table, replicates=400):
    """For the same doctors: the rows of the model's share found, its difference, and the bound."""
    options = {"truth": "truth", "probabilities": "p_{}", "referred_by": "doctor", "metrics": "accuracy"}
    rows = clineval.evaluate(table, replicates=replicates, **options).tidy()
    rows = rows[(rows["view"] == "contraction") & (rows["rater"] == "model")]
    rows = rows.set_index(["group", "metric", "versus"])
    wanted = (("cases_found", ""), ("cases_found", "doctors"), ("contraction_bound", ""))
    groups = [f"referred_by=Doctor {number}" for number in range(2, len(SHARES) + 1)]
    return [[rows.loc[group, metric, versus] for metric, versus in wanted] for group in groups]
