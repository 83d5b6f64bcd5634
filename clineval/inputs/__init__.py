"""Input: files, DataFrames and arrays are checked once and become integer-coded cases."""

from clineval.inputs.files import read_table
from clineval.inputs.loading import load
from clineval.inputs.public import public_options

__all__ = ["load", "public_options", "read_table"]
