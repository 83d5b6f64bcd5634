"""Find the column that says how many cases a row stands for."""

import re

import numpy as np

from clineval.errors import Answer
from clineval.inputs.layout.where import conditions
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.profile import Profile
from clineval.options import Options

_MOST_COLUMNS = 12
_SMALL_COUNT = 3
_SURE_TO_REPEAT = 4


def choose_count(profile: Profile, options: Options, log: Log) -> Options:
    """Take a column such as n beside pairs of labels that each stand once. Ask about any other like it."""
    if not is_open("count", options) or options.case or options.patient:
        return options
    passed = [each.column for each in conditions(options.where)]
    free = [name for name in profile.free(options) if name not in passed]
    if any(is_named(name, *IDENTIFIERS) and not profile.count_repeats(name) for name in free):
        return options
    every = [name for name in profile.names if name[0] != "(" and profile.column(name)]
    # A tally has a few columns of categories and one of counts.
    can_be_a_tally = len(every) <= _MOST_COLUMNS and not options.probabilities
    for name in sorted(free, key=lambda name: not is_named(name, "count")):
        is_usual = is_named(name, "count")
        if not (is_usual or can_be_a_tally) or not _holds_whole_numbers(profile, name):
            continue
        others = [
            each for each in every if each not in (name, *options.ignore) and not profile.is_fractional(each)
        ]
        if not is_usual and not _is_a_tally(profile, name, others, options):
            continue
        counts, rows = profile.table.column(name).amounts(whole=True), profile.number_rows(every)
        if (np.bincount(rows)[rows] == counts).all():  # the table was expanded already
            continue
        is_tabulated = free == [name] and not (options.probabilities or options.models)
        if is_usual and is_tabulated and _stand_once(profile, others):
            return log.choose(options, count=name)
        raise question(
            f'Column "{name}" may say how many cases each row stands for: {profile.describe(name)}.',
            "count",
            Answer(f"{np.nansum(counts):,.0f} cases", {"count": name}),
            Answer(f"{len(counts):,} cases", {"ignore": (*options.ignore, name)}),
            column=name,
        )
    return options


def _holds_whole_numbers(profile: Profile, name: str) -> bool:
    if profile.is_fractional(name):
        return False
    texts = profile.table.column(name).some(2000).distinct().texts
    return bool(set(texts) - {"1"}) and all(
        re.fullmatch(r"\d+|\d{1,3}([, .']\d{3})+", text) for text in texts
    )


def _stand_once(profile: Profile, names: list[str]) -> bool:
    return bool(profile.number_rows(names).max() + 1 == len(profile.table))


def _is_a_tally(profile: Profile, name: str, others: list[str], options: Options) -> bool:
    """Return whether the other columns are categories whose every combination stands once, as in a tally."""
    truth, calls = (profile.keys(each or "") for each in (options.truth, options.predicted))
    numbers, uses = profile.numbers(name), profile.distinct(name).counts()
    # A rank, a seed or a reader's number takes each of its values equally often.
    if truth is None or calls is None or numbers is None or len(uses) < 3 or uses.min() == uses.max() > 1:
        return False
    if _stand_once(profile, pair := [str(options.truth), str(options.predicted)]):
        others = pair  # the rest may be totals or percentages
    are_categories = all(profile.keys(each) is not None and profile.count_repeats(each) for each in others)
    if not (are_categories and _stand_once(profile, others)):
        return False
    combinations = np.prod([float(profile.size(each)) for each in others])
    repeats_by_chance = len(truth) ** 2 / (2 * combinations)  # if each row were one case
    if repeats_by_chance > _SURE_TO_REPEAT and np.nanmin(numbers) <= _SMALL_COUNT:
        return True
    right, wrong = (np.nan_to_num(numbers[rows]) for rows in (truth == calls, truth != calls))
    return bool(len(right) and len(wrong) and right.mean() > 2 * max(1, wrong.mean()))
