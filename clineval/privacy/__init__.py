"""The one gate between the results and every file outside private/.

| File | Job |
|---|---|
| `gate.py` | Walks through all the results, and applies the two kinds of rule below to each part |
| `text_rules.py` | Judges each piece of the user's text, and keeps the ledger of what was decided |
| `names.py` | Finds people's names and the study's identifiers in a text |
| `options.py` | Applies the rules for text to the options |
| `small_groups.py` | Takes out the results of too few patients or readers |
| `partitions.py` | Chooses the groups to withhold, so that subtraction gives none away |
"""

from clineval.privacy.gate import apply_gate

__all__ = ["apply_gate"]
