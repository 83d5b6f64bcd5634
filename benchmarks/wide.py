"""Time the reading of tables with 5,000 unused columns against pandas: python -m benchmarks.wide"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.tables.reading import read_tables

COLUMNS = 5000


def make_table(rows, kind):
    random, shape = np.random.default_rng(0), (rows, COLUMNS)
    if kind == "floats":
        cells = random.normal(size=shape).round(4)
    elif kind == "whole numbers":
        cells = random.integers(100, size=shape)
    else:
        cells = np.array(["low", "mid", "high", "none at all"], dtype=object)[random.integers(4, size=shape)]
    used = pd.DataFrame(random.choice(list("abc"), (rows, 2)), columns=["truth", "predicted"])
    return used.join(pd.DataFrame(cells).add_prefix("gene"))


def measure(work, *arguments):
    """Return the processor time of a call."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    print("Rows, cells, seconds for pandas.read_csv, and as multiples of that: to a table / to a study")
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "a.csv"), Path(folder, "a.parquet")
        for rows in (200, 5000):
            for kind in ("floats", "whole numbers", "words"):
                table = make_table(rows, kind)
                table.to_csv(csv, index=False)
                table.to_parquet(parquet)
                pandas = measure(pd.read_csv, csv)
                print(f"{rows}, {kind}, {pandas:.2f}", end="")
                for name, source in (("CSV", csv), ("Parquet", parquet), ("DataFrame", table)):
                    read, whole = measure(read_tables, source, {}, Log()), measure(load, source)
                    print(f", {name} {read / pandas:.1f} / {whole / pandas:.1f}", end="", flush=True)
                print()


if __name__ == "__main__":
    main()
