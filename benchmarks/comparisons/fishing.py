"""How often do four subgroup columns that are drawn at random give a finding?

python -m benchmarks.comparisons.fishing [STUDIES]
"""

import sys

import numpy as np

import clineval
from benchmarks.coverage.simulate import Scenario

SCENARIOS = (Scenario(5, 200, "good"), Scenario(25, 400, "good", several_slides=True, power=1))
SHARES = {"a": [0.5, 0.5], "b": [0.8, 0.2], "c": [0.3, 0.3, 0.4], "d": [0.5, 0.25, 0.15, 0.1]}


def one_study(scenario, rng):
    """Whether there was a finding, and whether any of the four tests was significant before adjustment."""
    table = scenario.study(rng).reset_index(names="case")
    for name, shares in SHARES.items():
        table[name] = rng.choice(list("wxyz")[: len(shares)], scenario.n_patients, p=shares)[table["patient"]]
    result = clineval.evaluate(table, by=list(SHARES), metrics="accuracy_heterogeneity", replicates=20)
    said = " ".join(result.findings())
    return "was higher for" in said or "differed among" in said, (result.tidy()["p_unadjusted"] < 0.05).any()


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 2000
    for scenario in SCENARIOS:
        found, unadjusted = np.mean(
            [one_study(scenario, np.random.default_rng(seed)) for seed in range(studies)], axis=0
        )
        print(
            f"{scenario}: a finding in {found:.1%} of {studies} studies; unadjusted, {unadjusted:.1%}",
            flush=True,
        )
