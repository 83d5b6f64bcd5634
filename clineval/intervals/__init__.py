"""Give each estimate its interval. Start at `estimate.py`.

One `Resampler` makes the weights in chunks, with a column for each replicate. The estimate itself is the
column of ones. A `Contrast` is what is estimated: one rater, a difference, or a mean over readers.

| File | Holds |
|---|---|
| `estimate.py` | The choice of a method for each contrast, and the one pass over the weights |
| `resampler.py`, `contrast.py` | The weights, and what is computed under them |
| `bootstrap.py` | Bootstrap limits. Only the tails of the replicates are stored |
| `analytic.py` | Limits and tests that need no resampling, such as exact limits and DeLong's |
| `wilson.py`, `large_sample.py`, `bca.py` | The other published methods that `interval` can name |
| `difference.py`, `influence.py`, `score_interval.py` | A difference's interval, by the jackknife |
| `panel.py` | Means over readers, with the readers as a sample |
"""
