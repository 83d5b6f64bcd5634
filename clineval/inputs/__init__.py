"""Input: files, DataFrames and arrays are checked once and become integer-coded cases.

`loading` runs the stages in turn: `tables` and `joining` (in `gathering`), `recognition`, `layout`, `coding`.
"""
