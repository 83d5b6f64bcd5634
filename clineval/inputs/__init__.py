"""Input: files, DataFrames and arrays are checked once and become integer-coded cases.

`loading` runs the stages in turn: `tables` and `joining` (in `gathering`), `recognition`, `layout`, `coding`.
"""

from clineval.inputs.loading import load
from clineval.inputs.public import public_options

__all__ = ["load", "public_options"]
