"""Single results that rest on too few cases or too few readers, although their group is large enough."""

from collections.abc import Callable, Iterable

from clineval.privacy.ledger import Ledger
from clineval.privacy.partitions import Hidden
from clineval.results.estimates import Estimate, Key
from clineval.results.finished import FinishedResults
from clineval.results.keys import Group, across_levels
from clineval.results.methods import FEWEST_IN_A_GROUP

_WHY = "Results of a group of readers that could show who one reader is"


def _by_result(rows: Iterable[Estimate]) -> list[list[Estimate]]:
    """Gather the rows that are one result in the different levels of one column."""
    found: dict[Key, list[Estimate]] = {}
    for row in rows:
        if (level := row.key.group.subgroup) and not row.key.minus_group:
            group = across_levels(level.column, row.key.group.cohort)
            found.setdefault(row.key._replace(group=group), []).append(row)
    return list(found.values())


def of_too_few_cases(results: FinishedResults, holds: Callable[[Group, str, str], bool]) -> dict[Key, Hidden]:
    """Find the results that apply to only a few cases of a subgroup, and those that would give them away."""
    least, withheld = results.options.min_patients, {}
    subgroups = {group for each in results.cohorts for levels in each.subgroups.values() for group in levels}
    rows = [row for row in results.estimates if row.cases and row.key.group in subgroups]
    if all(row.cases >= least for row in rows):
        return {}
    for alike in _by_result(rows):
        shown = [row for row in alike if not holds(row.key.group, row.key.rater, row.key.versus)]
        hidden = sum(row.cases for row in alike) - sum(row.cases for row in shown)
        for row in sorted(shown, key=lambda row: row.cases):
            if row.cases < least or 0 < hidden < least:
                few = row.cases if row.cases < least else hidden
                withheld[row.key] = Hidden(row.key.group, row.cases, few, row.key.rater)
                hidden += row.cases
    return withheld


def of_too_few_readers(results: FinishedResults, ledger: Ledger) -> list[Key]:
    """Find the results of a group of one reader, and of the next smallest until nobody is left alone.

    Each reader's own results are published by number, so such a group would put a name to that number. It
    goes result by result, since only some of a group may have read with aid, or given a time.
    """
    withheld = []
    for alike in _by_result(row for row in results.estimates if row.readers and row.key.group.is_of_readers):
        whole = results.estimates.like(alike[0], group=alike[0].key.group.whole_cohort)
        unnamed = whole.readers - sum(row.readers for row in alike) if whole else 0
        for row in sorted(alike, key=lambda row: row.readers):
            name = row.key.group.name
            is_telling = row.readers < FEWEST_IN_A_GROUP or 0 < unnamed < FEWEST_IN_A_GROUP
            if not ledger.is_released(name) and is_telling:
                withheld.append(row.key)
                unnamed += row.readers
                ledger.leave_out(name, _WHY, {"publish": name})
    return withheld
