"""Measures, as pure functions of the cases and a matrix of weights.

A measure's function returns an array of rows by replicates. It has one row if the measure is overall, and
otherwise a row for each class, each threshold, or each pair of them. docs/metrics.md lists the sources
that the docstrings cite.

These are written here, and not taken from scikit-learn or statsmodels, because each is computed under
thousands of columns of weights at once. tests/statistics compares them with those libraries.

They are fast because each class's ranking is sorted once, and the other cases between two of the class's own
collapse into a sum. Confusion cells, ranks and thresholds are then each one sparse product with the weights.
A function marked `@memoize` runs once for each sample or chunk, however many measures use it. Estimates are
in double precision, and the largest sums behind the limits in single.

A constant that was set by simulation belongs in `tuning.py`.
"""

# Measures are shown in the order of their declaration, which must not depend on what is imported first.
from clineval.measures import catalogue  # noqa: F401
