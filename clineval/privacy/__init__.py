"""The one gate between the results and every file outside private/.

`rules` judges each piece of the user's text, with `names`. `cells` takes out the results of too few patients,
which `partitions` and `rows` find. `passage` applies both to all the results, and `options` to the options.
"""

from clineval.privacy.gate import through_the_gate

__all__ = ["through_the_gate"]
