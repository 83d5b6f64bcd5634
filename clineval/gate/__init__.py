"""The one gate between the results and every file outside private/.

`rules` judges each piece of the user's text, with `people` and `measurements`. `cells` finds the
results of too few patients. `passage` applies both to all of the results, and `options` to the options.
"""

from clineval.gate.passage import through_the_gate

__all__ = ["through_the_gate"]
