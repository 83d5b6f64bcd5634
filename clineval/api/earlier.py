"""An earlier output folder, as an input of the study. Only what it published can be printed."""

import re
from dataclasses import replace
from pathlib import Path

from clineval.core.errors import about
from clineval.inputs.study import Earlier, Source, Study
from clineval.results.lock import LOCK_FILE, LOCK_ROLE
from clineval.results.published import PLACEHOLDER
from clineval.writers.diff import find_groups, find_lead
from clineval.writers.diff_settings import read_full_options
from clineval.writers.keys import read_placeholders
from clineval.writers.record import PRIVATE, hash_file, read_record
from clineval.writers.results_csv import read_results

_RUN = re.compile(r"(?:^|; )run=(.+)")


@about("earlier")
def with_earlier(study: Study, folder: Path) -> Study:
    record, path = read_record(folder), folder / "results.csv"
    results = read_results(path)
    cohorts = [
        name for name, key in find_groups(record, results).items() if not (key.is_subgroup or key.between)
    ]
    # The order of the rows, since a record of 0.1.0 has no groups of its own.
    cohorts = [name for name in results["group"].unique() if name in cohorts]
    tests = [name for name in cohorts if name != record.tuning] or cohorts
    lead, hashes = find_lead(record, results), {each.role: each.sha256 for each in record.inputs}
    locks = [digest for name, digest in record.outputs.items() if name.endswith(LOCK_FILE)]
    if (private := folder / PRIVATE / LOCK_FILE).is_file():
        locks.append(hash_file(private))
    groups = results.loc[results["rater"] == lead, "group"].unique()
    runs = {found[1] for group in groups if (found := _RUN.search(group))}
    earlier = Earlier(
        results,
        lead,
        read_placeholders(folder).get(lead) if PLACEHOLDER.fullmatch(lead) else lead,
        {group.partition("=")[2]: group for group in tests},
        record.verdict,
        hashes,
        frozenset(filter(None, [hashes.get(LOCK_ROLE), *locks])),
        max(len(runs), 1),
        record.options,
        read_full_options(folder),
    )
    source = Source("earlier results", hash_file(path), path)
    return replace(study, earlier=earlier, sources=(*study.sources, source))
