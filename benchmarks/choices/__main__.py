"""Do the choices keep their aims on new patients, and does contraction find the known answer? All simulated.

python -m benchmarks.choices [STUDIES]
"""

import sys
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.choices import aims, referrals
from benchmarks.choices.worlds import WORLDS

NEW_PATIENTS = 150_000
MOST_MISSED, LEAST_OF_POSSIBLE, LEAST_RARE = 0.05, 0.85, 0.87


def mean(results, name):
    values = [result[name] for result in results if name in result]
    return np.mean(values) if values else np.nan


def of_aims(studies):
    """Prints a table, and says whether every world kept the aims."""
    print(
        "| World | Patients | Aim | Cut-off missed | Worst other aim | Answered | Of what is possible | "
        "Coverage | Rarest third | Length |"
    )
    print("|---" * 10 + "|")
    kept = True
    for place, world in enumerate(WORLDS):
        rng = np.random.default_rng([2027, place])
        new = world.draw(NEW_PATIENTS * 15 // world.n_classes // world.n_runs, rng)
        for patients, accuracy in ((300, 0.9), (1000, 0.9), (1000, 0.95)):
            results = [
                aims.on_new_patients(world, aims.tuned(world, patients, rng, accuracy), new)
                for _ in range(studies)
            ]
            missed = aims.missed(results, accuracy)
            answered, rare = mean(results, "answered"), mean(results, "rare")
            of_possible = answered / mean(results, "possible")
            kept &= max(missed.values()) <= MOST_MISSED and rare >= LEAST_RARE
            kept &= of_possible >= LEAST_OF_POSSIBLE or (patients, accuracy) != (1000, 0.9)
            cut_off = missed.pop("accuracy")
            print(
                f"| {world.name} | {patients:,} | {accuracy} | {cut_off:.1%} | {max(missed.values()):.1%} | "
                f"{answered:.0%} | {of_possible:.0%} | {mean(results, 'set_coverage'):.3f} | {rare:.3f} | "
                f"{mean(results, 'length'):.1f} |",
                flush=True,
            )
    return kept


def of_contraction(studies):
    print(
        "\n| Model | True gain, per 1,000 | Cases | Error of the mean, per 1,000 | Coverage | Of the "
        "difference | Called better | Bound held |"
    )
    print("|---" * 8 + "|")
    kept, rng = True, np.random.default_rng(2027)
    for name, noise in (("Better than the doctors", 0.3), ("About as good", 1.8)):
        doctors, model, among_all = np.transpose(referrals.known_answers(rng, noise))
        for size in (600, 4000):
            found = [referrals.estimates(referrals.study(size, rng, noise)) for _ in range(studies)]
            value, low, high = (
                np.array(
                    [[[row[column] for row in rows] for rows in study_rows] for study_rows in found]
                ).transpose(2, 0, 1)
                for column in ("estimate", "conf_low", "conf_high")
            )
            covered = [
                np.mean((low[at] <= truth) & (truth <= high[at]))
                for at, truth in enumerate((model, model - doctors))
            ]
            bounded = np.mean((low[0] - value[2] <= among_all) & (among_all <= high[0] + value[2]))
            error = 1000 * np.abs(value[0].mean(axis=0) - model).max()
            kept &= min(*covered, bounded) >= 0.93
            print(
                f"| {name} | {1000 * np.mean(model - doctors):.0f} | {size:,} | {error:.1f} | "
                f"{covered[0]:.1%} | {covered[1]:.1%} | {np.mean(low[1] > 0):.0%} | {bounded:.1%} |",
                flush=True,
            )
    return kept


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    with threadpool_limits(1):
        sys.exit(0 if of_aims(count) & of_contraction(count // 2) else "A target was missed.")
