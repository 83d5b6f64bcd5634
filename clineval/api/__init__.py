"""The Python interface, on which the command line and the page also stand.

| File | Holds |
|---|---|
| `evaluate.py` | `evaluate`, the function that users call |
| `result.py` | `Result`, which it returns |
| `pipeline.py` | `run`, which reads, analyses and writes; and the quick first look that the page shows |
| `publish.py` | How results become an output folder |
| `case_lists.py` | The lists of single cases, such as the wrong calls, which stay private |
| `earlier.py` | How an earlier output folder is read as an input |
| `plotting.py` | How `Result.plot` draws a figure of the report in matplotlib |
"""
