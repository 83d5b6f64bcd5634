"""What is needed to make these numbers again: versions, options and the input's hashes."""

from collections.abc import Iterator, Mapping
from typing import Any

from clineval.report.blocks import Block, Cell, Column, Heading, Paragraph, Subhead, Table
from clineval.report.report import Report
from clineval.results.published import PRIVATE_OPTION
from clineval.version import software_versions

_MOST_ITEMS = 40


def _plain(value: Any) -> str:
    """An option as it would be typed, so no number style applies."""
    if isinstance(value, Mapping):
        items = [
            f"{key} ({_plain(item)})" if isinstance(item, Mapping) else f"{key} = {_plain(item)}"
            for key, item in value.items()
            if item is not None
        ]
    elif isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    rest = [f"{len(items) - _MOST_ITEMS} more in record.json"] if len(items) > _MOST_ITEMS else []
    return ("; " if isinstance(value, Mapping) else ", ").join(items[:_MOST_ITEMS] + rest)


def build_reproducibility_section(report: Report) -> Iterator[Block]:
    reading, options = report.results.reading, report.results.reading.options
    unlisted = ["checklist", "title", "excluded"]
    if not report.results.has_reference:
        unlisted.append("primary_metric")
    settings = {
        name: value
        for name, value in options.items()
        if name not in unlisted and value not in ({}, PRIVATE_OPTION)
    }
    parts: dict[str, Mapping[str, Any]] = {"SHA-256 of the data": reading.hashes, "Settings": settings}
    rows: list[list[Cell] | Subhead] = []
    for subhead, entries in parts.items():
        if entries:
            rows.append(Subhead(subhead))
            rows += ([name, _plain(value)] for name, value in entries.items())
    versions = ", ".join(f"{name} {version}" for name, version in software_versions().items())
    yield Heading("Reproducibility")
    yield Paragraph(
        f"Made with {versions}. The same data, settings and versions give the same numbers. Every result, "
        "with the method of its interval, is in results.csv at full precision."
    )
    columns = [Column("Name", "left"), Column("Value", "left")]
    yield Table(
        "options",
        "Data and settings of the software",
        columns,
        rows,
        "Settings that name files, columns or their values are kept by the authors. Any other that is not "
        "listed has its default.",
    )
