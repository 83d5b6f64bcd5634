"""How a simulated rater does on each class, from which its true values follow for any mix of classes."""

import numpy as np

from benchmarks.coverage.truths import cost_matrix

QUANTILES = 400


def _share_above(scores, points):
    return 1 - np.searchsorted(np.sort(scores), points) / len(scores)


def of_confusion(rates, mix, averaged):
    """Measures of calls. `rates` has a row for each true class, and a macro average is over `averaged`."""
    cells = rates * mix[:, None] / (mix @ rates.sum(axis=1))
    tp, true, called = np.diag(cells), cells.sum(axis=1), cells.sum(axis=0)
    by_class = {
        "sensitivity": tp / true,
        "specificity": 1 - (called - tp) / (1 - true),
        "ppv": tp / called,
        "f1": 2 * tp / (true + called),
    }
    excess = tp.sum() - true @ called
    return by_class, {
        "accuracy": tp.sum(),
        "balanced_accuracy": by_class["sensitivity"][averaged].mean(),
        "macro_f1": by_class["f1"][averaged].mean(),
        "macro_specificity": by_class["specificity"][averaged].mean(),
        "weighted_f1": np.nansum(true * by_class["f1"]),
        "kappa": excess / (1 - true @ called),
        "mcc": excess / np.sqrt((1 - true @ true) * (1 - called @ called)),
    }


def confusion_rates(truth, calls, size):
    """A call of -1 is no call, and leaves its row short of 1."""
    cells = np.bincount((truth * size + calls)[calls >= 0], minlength=size**2).reshape(size, size)
    return cells / np.bincount(truth)[:, None]


class Profile:
    """From a very large sample of each class. Without `ranks`, only the measures of calls."""

    def __init__(self, truth, probabilities, ranks=True):
        size, self.ranks = probabilities.shape[1], ranks
        self.rates = confusion_rates(truth, probabilities.argmax(axis=1), size)
        if not ranks:
            return
        own = probabilities[np.arange(len(truth)), truth]
        place = (probabilities >= own[:, None]).sum(axis=1)
        of_case = {f"top{depth}_accuracy": place <= depth for depth in (2, 3, 5)} | {
            "brier": (probabilities**2).sum(axis=1) - 2 * own + 1,
            "log_loss": -np.log(np.maximum(own, 1e-6)),
        }
        self.means = {name: np.bincount(truth, terms) / np.bincount(truth) for name, terms in of_case.items()}
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        points = np.array([np.quantile(own[truth == index], levels) for index in range(size)])
        # Entry j, k, q: the share of class j that outscores the q-th case of class k, on k's probability.
        self.above = np.empty((size, size, QUANTILES))
        # Entry j, k: the share of class j's wrong probabilities that are above a case of k's right one.
        self.pooled_above = np.empty((size, size))
        for index in range(size):
            block = probabilities[truth == index]
            self.above[index] = [_share_above(*pair) for pair in zip(block.T, points, strict=True)]
            self.pooled_above[index] = _share_above(np.delete(block, index, axis=1).ravel(), points).mean(
                axis=1
            )
        self.pairs = 1 - self.above.mean(axis=2)

    def values(self, mix, averaged):
        """Arrays by class, and overall values."""
        size, mix = len(mix), mix / mix.sum()
        by_class, overall = of_confusion(self.rates, mix, averaged)
        cells, distance = self.rates * mix[:, None], np.subtract.outer(np.arange(size), np.arange(size))
        overall["expected_cost"] = (cells * cost_matrix(size)).sum()
        for name, weights in (("weighted_kappa", distance**2), ("linear_weighted_kappa", np.abs(distance))):
            overall[name] = 1 - (cells * weights).sum() / (mix @ weights @ cells.sum(axis=0))
        if not self.ranks:
            return by_class, overall
        by_class["auroc"] = (mix @ self.pairs - mix * np.diag(self.pairs)) / (1 - mix)
        found = mix[:, None] * np.einsum("kkq->kq", self.above)
        precision = (found / np.tensordot(mix, self.above, 1)).mean(axis=1)
        overall |= {name: mix @ means for name, means in self.means.items()}
        return by_class, overall | {
            "scaled_brier": 1 - overall["brier"] / (1 - mix @ mix),
            "macro_auroc": by_class["auroc"][averaged].mean(),
            "micro_auroc": 1 - mix @ self.pooled_above @ mix,
            "hand_till_auroc": self.pairs[np.outer(averaged, averaged) & ~np.eye(size, dtype=bool)].mean(),
            "macro_average_precision": precision[averaged].mean(),
        }
