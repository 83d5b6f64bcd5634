"""An earlier output folder, as an input of the study. Only its public files are read."""

from dataclasses import replace
from pathlib import Path

from clineval.errors import about
from clineval.inputs.study import Earlier, Source, Study
from clineval.writers.diff import groups_in, lead_in
from clineval.writers.record import file_hash, read_record
from clineval.writers.results_csv import read_results


@about("earlier")
def with_earlier(study: Study, folder: Path) -> Study:
    record, path = read_record(folder), folder / "results.csv"
    results = read_results(path)
    cohorts = [
        name for name, key in groups_in(record, results).items() if not (key.is_subgroup or key.between)
    ]
    # The order of the rows, since a record of 0.1.0 has no groups of its own.
    cohorts = [name for name in results["group"].unique() if name in cohorts]
    tests = [name for name in cohorts if name != record.tuning] or cohorts
    earlier = Earlier(
        results,
        lead_in(record, results),
        {group.partition("=")[2]: group for group in tests},
        record.verdict,
        {each.role: each.sha256 for each in record.inputs},
    )
    source = Source("earlier results", file_hash(path), path)
    return replace(study, earlier=earlier, sources=(*study.sources, source))
