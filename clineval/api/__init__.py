"""The Python interface, on which the command line and the page also stand.

| File | Holds |
|---|---|
| `score.py`, `scorer.py` | `score`, `compare` and `scorer`, which give one number |
| `metric_choice.py` | Which measure and class their arguments ask for |
| `evaluate.py` | `evaluate`, which gives them all |
| `result.py` | `Result`, which it returns |
| `raw_results.py` | Its cases, its flat numbers, and the rows whose replicates are asked for |
| `pipeline.py` | `run`, which reads, analyses and writes; and the quick first look that the page shows |
| `publish.py` | How results become an output folder |
| `case_lists.py` | The lists of single cases, such as the wrong calls, which stay private |
| `earlier.py` | How an earlier output folder is read as an input |
| `plotting.py`, `plot_arguments.py` | How `Result.plot` draws a figure of the report in matplotlib |
"""
