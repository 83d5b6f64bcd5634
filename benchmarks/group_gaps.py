"""How often does the test between groups find a real gap, and how often one that is only the class mix?

python -m benchmarks.group_gaps [STUDIES]
"""

import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from clineval.questions.groups.analysis import cochran_mantel_haenszel


@dataclass(frozen=True)
class Design:
    patients: tuple[int, ...]  # of each group
    classes: int = 10
    most_slides: tuple[int, ...] = (1,)  # of a patient, for each group in turn
    accuracy: float = 0.88
    accuracy_of_last: float | None = None  # if the last group truly differs
    shared_by: str = ""  # "groups" or "classes", if each patient has cases in two of those

    def simulate(self, rng):
        """Return `correct`, `truth`, `group` and `patient`. Each group has a class mix of its own."""
        usual_mix = 1 / np.arange(1, self.classes + 1)
        usual_mix /= usual_mix.sum()
        mixes = rng.dirichlet(2 * self.classes * usual_mix, len(self.patients))
        truth = np.concatenate(
            [rng.choice(self.classes, size, p=mix) for size, mix in zip(self.patients, mixes, strict=True)]
        )
        group = np.repeat(np.arange(len(self.patients)), self.patients)
        patient = np.arange(len(truth))
        if self.shared_by == "classes":
            patient //= 2
        if self.shared_by == "groups":
            patient %= self.patients[0]
            truth = truth[patient]

        # The rarest class has four times the error rate of the commonest.
        difficulty = np.linspace(1, 4, self.classes)
        error_rate = np.full(len(self.patients), 1 - self.accuracy)
        error_rate[-1] = 1 - (self.accuracy_of_last or self.accuracy)
        chance_of_error = error_rate[group] * difficulty[truth] / (usual_mix @ difficulty)

        slides = rng.integers(1, np.resize(self.most_slides, len(self.patients))[group] + 1)
        rows = np.repeat(np.arange(len(truth)), slides)
        # Most slides share their patient's luck.
        of_patient = rng.random(len(truth))[patient[rows]]
        luck = np.where(rng.random(len(rows)) < 0.7, of_patient, rng.random(len(rows)))
        return (luck > chance_of_error[rows]).astype(float), truth[rows], group[rows], patient[rows]


def rejection_rate(design, studies):
    """Return the share of simulated studies with p < 0.05."""
    rng = np.random.default_rng(0)
    return np.mean([cochran_mantel_haenszel(*design.simulate(rng)).p_value < 0.05 for _ in range(studies)])


def _vary_designs(sizes, most_slides=((1,), (5,)), **settings):
    return [Design(*combination, **settings) for combination in product(sizes, (10, 40), most_slides)]


_TWO, _MANY = [(146, 146)], [(146,) * 5, (146,) * 20]
NO_GAP = {
    "2 groups of 146 patients": _vary_designs(_TWO),
    "5 or 20 groups of 146": _vary_designs(_MANY),
    "20 groups of 15": _vary_designs([(15,) * 20]),
    "300 against 5, 10 or 30, accuracy 0.88 or 0.97": [
        *_vary_designs([(300, 5), (300, 10), (300, 30)]),
        *_vary_designs([(300, 5), (300, 10), (300, 30)], accuracy=0.97),
    ],
    "300 with up to 8 slides against 60 with one": _vary_designs([(300, 60)], [(8, 1)]),
    "Each patient in two groups, or in two classes": [
        *_vary_designs(_TWO, shared_by="groups"),
        *_vary_designs(_TWO, shared_by="classes"),
    ],
}
GAP = {
    name: [replace(design, accuracy_of_last=0.67) for design in NO_GAP[name]]
    for name in ("2 groups of 146 patients", "5 or 20 groups of 146")
}

if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 4000
    for title, families in (("False alarms", NO_GAP), ("Power, 0.88 against 0.67 in one group", GAP)):
        print(title)
        for name, designs in families.items():
            rates = [rejection_rate(design, studies) for design in designs]
            rate_text = " ".join(f"{100 * rate:.1f}" for rate in rates)
            print(f"  {name}: {min(rates):.1%} to {max(rates):.1%} ({rate_text})", flush=True)
