"""Read Parquet and Feather files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clineval.inputs.limits import check_extent
from clineval.inputs.tables.damage import reading_as
from clineval.inputs.tables.table import Table, from_frame


@contextmanager
def _opened(path: Path, is_parquet: bool) -> Iterator[Any]:
    import pyarrow.dataset as ds

    kind, layout = ("Parquet", ds.ParquetFileFormat()) if is_parquet else ("Feather", ds.IpcFileFormat())
    with reading_as(kind, path, pa.ArrowException), path.open("rb") as file:
        yield layout.make_fragment(file)


def measure_arrow(path: Path, is_parquet: bool) -> tuple[int, int]:
    """Return the rows and columns, as the file states them."""
    with _opened(path, is_parquet) as fragment:
        return fragment.count_rows(), len(fragment.physical_schema)


def read_arrow(path: Path, is_parquet: bool) -> Table:
    check_extent(path.name, *measure_arrow(path, is_parquet))
    with _opened(path, is_parquet) as fragment:
        table = fragment.to_table(use_threads=False)
        # Whole numbers with blanks would become floats, which cannot hold a long identifier.
        has_blanks = any(each.null_count and each.type == pa.int64() for each in table.columns)
        types = {pa.int64(): pd.Int64Dtype()} if has_blanks else {}
        return from_frame(table.to_pandas(types_mapper=types.get))
