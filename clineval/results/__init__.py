"""The data that the analyses make and the report lays out. None of it describes a single case.

| File | Holds |
|---|---|
| `finished.py` | `FinishedResults`, which holds all the rest, and what the privacy gate makes of it |
| `keys.py` | What a result is about: which rater, cases and view |
| `estimates.py` | The table of estimates, and the caveats of its rows |
| `metrics.py` | The description of a metric, and the methods of intervals and tests |
| `summaries.py` | Sizes, confusion matrices and curves |
| `doubts.py` | Findings, and the doubts that block a go |
| `lock.py` | The choices that were made on a tuning cohort |
| `reading.py` | How the input was read |
| `wording.py` | The placeholders and marks in our sentences |
"""
