"""First, files, DataFrames and arrays become one table of named columns."""
