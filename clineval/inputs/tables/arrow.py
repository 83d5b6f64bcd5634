"""Read Parquet and Feather files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from clineval.errors import InputError
from clineval.inputs.limits import check_extent
from clineval.inputs.tables.table import Table, from_frame


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            check_extent(path.name, parquet.metadata.num_rows, parquet.metadata.num_columns)
            return _from_arrow(parquet.read())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None


def read_feather(path: Path) -> Table:
    import pyarrow.dataset as ds

    try:
        with path.open("rb") as file:
            feather = ds.IpcFileFormat().make_fragment(file)
            check_extent(path.name, feather.count_rows(), len(feather.physical_schema))
            return _from_arrow(feather.to_table())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Feather ({error}). Save it as Parquet.") from None


def _from_arrow(table: pa.Table) -> Table:
    # Whole numbers with blanks would become floats, which cannot hold a long identifier.
    has_blanks = any(each.null_count and each.type == pa.int64() for each in table.columns)
    return from_frame(table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get if has_blanks else None))
