"""Fourth, rows are chosen and each column gets its use, with one entry for each case."""
