"""What a result should be, worked out from a study's raw table. Nothing here uses clineval."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from tests.printed import textbook
from tests.printed.study import CLASSES, COSTS, NO_CALL, READERS, TARGET_MIX, TRAINING_MIX, UNKNOWN
from tests.printed.textbook import FAMILY_OF, Cases, Share

PANELS = {"readers": READERS, "aided": [f"{reader} aided" for reader in READERS]}
AGREEMENT = ("percent_agreement", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1", "specific_agreement")
# Whether it is the first of two raters who alone is right.
DISCORDANCE = {
    "only_rater_right": True,
    "only_versus_right": False,
    "wrong_to_right": True,
    "right_to_wrong": False,
}
TRUTHS_IN_VIEW = {
    "no_reference": [""],
    "unknown": [UNKNOWN],
    "worst_case": [*CLASSES, "", UNKNOWN],
    "best_case": [*CLASSES, "", UNKNOWN],
}


class Key(NamedTuple):
    """Names one result, as the columns of `tidy()` do. A cohort, sex or view "a - b" is a difference."""

    metric: str = ""
    rater: str = ""
    cohort: str = ""
    label: str = ""
    versus: str = ""
    view: str = ""
    sex: str = ""
    threshold: float | None = None

    def but(self, **changes):
        return self._replace(**changes)

    @property
    def sides(self):
        """The two results of which this is the difference, if it is one between groups of cases."""
        for field in ("cohort", "sex", "view"):
            if " - " in getattr(self, field):
                return [self.but(**{field: side}) for side in getattr(self, field).split(" - ")]
        return []

    @property
    def group(self):
        if self.sides and " - " not in self.view:
            return " - ".join(side.group for side in self.sides)
        return "; ".join(f"{name}={getattr(self, name)}" for name in ("cohort", "sex") if getattr(self, name))


class Oracle:
    def __init__(self, table, min_confidence=0):
        self.table = table if "patient" in table else table.assign(patient=table.index)
        self.min_confidence = min_confidence
        self._cases = {}

    def rows(self, cohort="", sex="", view=""):
        """By default, the rows with a reference diagnosis."""
        rows = self.table[self.table["truth"].isin(TRUTHS_IN_VIEW.get(view, CLASSES))]
        for column, level in {"cohort": cohort, "sex": sex}.items():
            rows = rows[rows[column] == level] if level else rows
        return rows

    def votes(self, panel, cohort):
        calls = self.rows(cohort)[PANELS[panel]]
        return pd.DataFrame({label: (calls == label).sum(axis=1) for label in CLASSES})

    def _calls(self, rows, key):
        """A rater's calls, blank where they were not given the case, and any probabilities."""
        if key.rater in rows:
            return rows[key.rater], None
        if key.rater == "majority":
            votes = self.votes("readers", key.cohort).loc[rows.index]
            tied = votes.eq(votes.max(axis=1), axis=0).sum(axis=1) > 1
            return votes.idxmax(axis=1).mask(tied, NO_CALL).where((rows[READERS] != "").any(axis=1), ""), None
        probabilities = pd.DataFrame({label: rows[f"{key.rater}_{label}"] for label in CLASSES})
        if key.view == "recalibrated":
            probabilities *= pd.Series(TARGET_MIX) / pd.Series(TRAINING_MIX)
            probabilities = probabilities.div(probabilities.sum(axis=1), axis=0)
        if key.view == "least_cost":
            return (probabilities @ COSTS).idxmin(axis=1), probabilities
        unsure = probabilities.max(axis=1) < self.min_confidence
        return probabilities.idxmax(axis=1).mask(unsure, NO_CALL), probabilities

    def cases(self, key):
        """The rater's cases in the key's group and view. With `versus`, those that both raters had."""
        key = key.but(metric="", label="", threshold=None)
        if key not in self._cases:
            self._cases[key] = self._gather(key)
        return self._cases[key]

    def _gather(self, key):
        rows = self.rows(key.cohort, key.sex, key.view)
        for rater in filter(None, [key.rater, key.versus]):
            calls, _ = self._calls(rows, key.but(rater=rater))
            rows = rows[~calls.isin(["", NO_CALL] if key.view == "answered" else [""])]
        truth, (call, probabilities) = rows["truth"], self._calls(rows, key)
        weight = pd.Series(1.0, rows.index)
        if key.view in ("target", "recalibrated"):
            weight = truth.map(pd.Series(TARGET_MIX) / truth.value_counts(normalize=True))
        if key.view == "best_case":
            truth = truth.where(truth.isin(CLASSES) | (call == NO_CALL), call)
        if key.view == "families":
            truth, call = truth.replace(FAMILY_OF), call.replace(FAMILY_OF)
            if probabilities is not None:
                probabilities = probabilities.rename(columns=FAMILY_OF).T.groupby(level=0).sum().T
        return Cases(truth, call, rows["patient"], weight, probabilities)

    def pair(self, key):
        return self.cases(key), self.cases(key.but(rater=key.versus, versus=key.rater))

    def value(self, key):
        """A number, or a `Ratio` where the result has counts."""
        if key.sides:
            first, second = (float(self.value(side)) for side in key.sides)
            return first - second
        if key.metric in AGREEMENT:
            votes = self.votes(key.rater, key.cohort)
            return textbook.agreement(key.metric, votes[votes.sum(axis=1) >= 2], key.label)
        if key.metric == "no_reference_rate":
            everyone = len(self.rows(key.cohort, view="worst_case"))
            return Share(everyone - len(self.rows(key.cohort)), everyone)
        if key.rater in PANELS or key.versus in PANELS:
            return self._over_readers(key)
        return self._between(key) if key.versus else _measure(key, self.cases(key))

    def _over_readers(self, key):
        raters, others = (PANELS.get(name, [name] * len(READERS)) for name in (key.rater, key.versus))
        values = [self.value(key.but(rater=a, versus=b)) for a, b in zip(raters, others, strict=True)]
        if key.metric in DISCORDANCE:
            return Share(*np.sum(values, axis=0))
        return np.nanmean([float(each) for each in values])

    def _between(self, key):
        first, second = self.pair(key)
        if key.metric in DISCORDANCE:
            return first.share((first.right != second.right) & (first.right == DISCORDANCE[key.metric]))
        if key.metric == "pairwise_kappa":
            both = (first.call != NO_CALL) & (second.call != NO_CALL)
            return cohen_kappa_score(first.call[both], second.call[both])
        return float(_measure(key, first)) - float(_measure(key, second))

    def exact_limits(self, key):
        """Clopper-Pearson limits for a proportion of independent cases. For anything else, None."""
        if key.rater in PANELS or key.versus in PANELS or key.sides:
            return None
        cases, value = self.cases(key), self.value(key)
        independent = cases.patient.is_unique and (cases.weight == 1).all()
        return textbook.clopper_pearson(*value) if independent and isinstance(value, Share) else None

    def exact_p(self, key):
        """The p value for two raters' paired proportions. For anything else, None."""
        top = {"accuracy": 1, "top2_accuracy": 2, "top3_accuracy": 3}.get(key.metric)
        if not (top and key.versus) or key.versus in PANELS:
            return None
        first, second = (each.right if top == 1 else textbook.in_top(each, top) for each in self.pair(key))
        return textbook.sign_flip_p(first.astype(int) - second, self.cases(key).patient)


def _measure(key, cases):
    if key.threshold is not None:
        return textbook.at_threshold(key.metric, cases, key.label, key.threshold)
    return (
        textbook.of_class(key.metric, cases, key.label) if key.label else textbook.overall(key.metric, cases)
    )
