"""Read an earlier output folder as an input of the study. Only what it published can be printed."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from clineval.core.errors import blame_option
from clineval.inputs.study import Earlier, Source, Study
from clineval.results.estimates import CaveatKind
from clineval.results.finished import PLACEHOLDER
from clineval.results.lock import LOCK_FILE, LOCK_ROLE
from clineval.writers.diff import find_groups, find_lead
from clineval.writers.diff_settings import read_full_options
from clineval.writers.keys import read_placeholders
from clineval.writers.record import PRIVATE, hash_file, read_record
from clineval.writers.results_csv import read_results

_MEAN_OF_RUNS = re.compile(CaveatKind.MEAN_OF_RUNS.value.format(r"(\d+)"))


@blame_option("earlier")
def add_earlier_results(study: Study, folder: Path) -> Study:
    """Return the study with what an earlier folder published, and with its results.csv among the sources."""
    record = read_record(folder)
    path = folder / "results.csv"
    results = read_results(path)

    groups = find_groups(record, results)
    names = {name for name, key in groups.items() if not (key.is_subgroup or key.between)}
    # The order of the rows, since a record of 0.1.0 has no groups of its own.
    cohorts = [name for name in results["group"].unique() if name in names]
    test_cohorts = [name for name in cohorts if name != record.tuning] or cohorts

    hashes = {source.role: source.sha256 for source in record.inputs}
    lock_hashes = [digest for name, digest in record.outputs.items() if name.endswith(LOCK_FILE)]
    if (private_lock := folder / PRIVATE / LOCK_FILE).is_file():
        lock_hashes.append(hash_file(private_lock))

    lead = find_lead(record, results)
    earlier = Earlier(
        results,
        lead,
        read_placeholders(folder).get(lead) if PLACEHOLDER.fullmatch(lead) else lead,
        {group.partition("=")[2]: group for group in test_cohorts},
        record.verdict,
        hashes,
        frozenset(filter(None, [hashes.get(LOCK_ROLE), *lock_hashes])),
        _count_runs(results[(results["rater"] == lead) & results["group"].isin(cohorts[:1])]),
        record.options,
        read_full_options(folder),
    )
    source = Source("earlier results", hash_file(path), path)
    return replace(study, earlier=earlier, sources=(*study.sources, source))


def _count_runs(rows: pd.DataFrame) -> int:
    """Return the number of runs of which one model's results in one cohort are the mean.

    The groups cannot tell: a run may be named as a fold or be withheld, and a subgroup may be named as a run.
    """
    return max((int(match[1]) for match in map(_MEAN_OF_RUNS.search, rows["note"]) if match), default=1)
