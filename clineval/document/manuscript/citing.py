"""How the main text points to its own tables and figures, and to the supplement's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from clineval.document.references import cited


@dataclass(frozen=True)
class Citing:
    own: Mapping[str, str]  # each name to its label, such as "Figure 2A"
    supplement: Mapping[str, str]

    def __call__(self, text: str, *names: str) -> str:
        """The text, whose last sentence cites those of these tables and figures that exist."""
        own = [self.own[name] for name in names if name in self.own]
        # Where each cohort has one, the later ones are named like confusion-2.
        others = [label for name, label in self.supplement.items() if re.sub(r"-\d+$", "", name) in names]
        places = "; ".join(filter(None, [cited(own), cited(others)]))
        return f"{text.removesuffix('.')} ({places})." if text and places else text
