"""Results of a group of readers that could show who one of them is.

Each reader's own results are published by number. So a group of one would put a name to that number, and so
would groups that hold all readers but one.
"""

from clineval.gate.ledger import Ledger
from clineval.results.estimates import Estimate, Key
from clineval.results.finished import FinishedResults
from clineval.results.methods import FEWEST_IN_A_GROUP

_WHY = "Results of a group of readers that could show who one reader is"


def _too_telling(rows: list[Estimate], everyone: int, ledger: Ledger) -> list[Estimate]:
    """Of one result in each group: the groups of one, and then the smallest until nobody is left alone."""
    open_to_it = sorted(
        (row for row in rows if not ledger.is_released(row.key.group.name)), key=lambda row: row.readers
    )
    withheld: list[Estimate] = []
    for row in open_to_it:
        unnamed = everyone - sum(each.readers for each in rows) + sum(each.readers for each in withheld)
        if row.readers < FEWEST_IN_A_GROUP or 0 < unnamed < FEWEST_IN_A_GROUP:
            withheld.append(row)
    return withheld


def of_too_few_readers(results: FinishedResults, ledger: Ledger) -> dict[Key, None]:
    """Result by result, since only some of a group may have read with aid, or given a time."""
    rows = [row for row in results.estimates if row.readers and row.key.group.is_of_readers]
    by_result: dict[Key, list[Estimate]] = {}
    for row in (row for row in rows if not row.key.minus_group):
        by_result.setdefault(row.key._replace(group=row.key.group.whole_cohort), []).append(row)
    withheld: dict[Key, None] = {}
    for key, groups in by_result.items():
        whole = results.estimates.like(groups[0], group=key.group)
        for row in _too_telling(
            groups, whole.readers if whole else sum(each.readers for each in groups), ledger
        ):
            withheld[row.key] = None
            ledger.leaves_out(row.key.group.name, _WHY, {"publish": row.key.group.name})
    for key in (row.key for row in rows if row.key.minus_group):
        sides = (
            key._replace(group=group, minus_group=None) for group in (key.group, key.minus_group) if group
        )
        if any(side in withheld for side in sides):
            withheld[key] = None
    return withheld
