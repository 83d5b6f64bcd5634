"""Notice training rows among test rows by the data, where their name is no English word for it."""

import numpy as np
import pandas as pd

from clineval.inputs.cases import Flags
from clineval.inputs.cohort_names import is_the_test, named_for_testing
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.names import has_word
from clineval.inputs.recognition.profile import Keys, Profile
from clineval.inputs.recognition.score_groups import cuts_off, stated_group
from clineval.options import Options

_MOST_SPLITS = 4
_FEWEST_ROWS = 10  # on each side
_TRAINING_ERROR = 0.05  # at most
_SIGNIFICANCE = 0.001


def find_training_value(profile: Profile, name: str, options: Options) -> tuple[str, str] | None:
    """Return the column's commonest value and the reason, if it may mark the model's training cases."""
    if profile.is_fractional(name) or not 1 < profile.size(name) <= _MOST_SPLITS:
        return None
    found = profile.distinct(name)
    sizes = dict(zip(found.texts, found.counts().tolist(), strict=True))
    largest = max(sizes, key=sizes.__getitem__)
    if not named_for_testing([largest]) and any(
        is_the_test(value) and size < sizes[largest] for value, size in sizes.items()
    ):
        return largest, f'so "{largest}" may be the cases on which the model was trained'

    truth, values = profile.keys(options.truth or ""), profile.keys(name)
    if truth is None or values is None or options.count or has_word(name, "confidence", "scores"):
        return None
    if (calls := _find_calls(profile, truth, options)) is None:
        return None
    is_known, is_largest = (truth != "") & (calls != ""), values == profile.key_of(largest)
    is_inside, is_right = is_largest[is_known], (truth == calls)[is_known]
    if not _looks_memorised(is_inside, is_right, truth[is_known]):
        return None
    if _is_a_band_of_confidence(profile, is_largest, options):
        return None
    inside, outside = (f"{is_right[rows].sum():,} of {rows.sum():,}" for rows in (is_inside, ~is_inside))
    return largest, (
        f'and the model is right in {inside} rows with "{largest}" but in {outside} others, as if it had '
        "been trained on the first"
    )


def _find_calls(profile: Profile, truth: Keys, options: Options) -> Keys | None:
    """Return the first model's calls, as stated or by its probabilities."""
    model = next(iter(options.models.values()), lone_model(options))
    if model.predicted:
        return profile.keys(model.predicted)
    if group := stated_group(profile, model.probabilities, options):
        return group.top
    if not isinstance(model.probabilities, dict) or len(model.probabilities) != 1:
        return None
    ((label, column),) = model.probabilities.items()
    scores, others = profile.numbers(column), set(truth.tolist()) - {"", profile.key_of(label)}
    if scores is None or len(others) != 1 or not profile.is_from_0_to_1(column):
        return None
    return np.where(np.isnan(scores), "", np.where(scores > 0.5, profile.key_of(label), others.pop()))


def _looks_memorised(is_inside: Flags, is_right: Flags, truth: Keys) -> bool:
    """Return whether the model is nearly perfect inside and clearly worse outside, in one mix of classes."""
    if min(is_inside.sum(), (~is_inside).sum()) < _FEWEST_ROWS:
        return False
    error_inside, error_outside = 1 - is_right[is_inside].mean(), 1 - is_right[~is_inside].mean()
    # Where all outside are wrong, the column only says whether the model was right.
    if error_inside > _TRAINING_ERROR or not 4 * error_inside < error_outside < 1:
        return False
    from scipy.stats import chi2_contingency, fisher_exact  # slow to import

    is_clear = fisher_exact(pd.crosstab(is_inside, is_right)).pvalue < _SIGNIFICANCE
    return bool(is_clear and chi2_contingency(pd.crosstab(is_inside, truth)).pvalue > _SIGNIFICANCE)


def _is_a_band_of_confidence(profile: Profile, is_inside: Flags, options: Options) -> bool:
    """Return whether the rows are just those with the highest probability, or the highest confidence."""
    model = next(iter(options.models.values()), lone_model(options))
    group = stated_group(profile, model.probabilities, options)
    scores = np.nan_to_num(group.values).max(axis=1) if group else profile.numbers(options.confidence or "")
    return scores is not None and cuts_off(np.nan_to_num(scores), is_inside)
