"""Point from the main text to its own tables and figures, and to those of the appendix."""

import re
from collections.abc import Mapping, Sequence

from clineval.report.blocks import Document, ExhibitLabel, Quantity, ReportTable
from clineval.report.phrases import Phrase, walk_values
from clineval.report.references import join_labels
from clineval.results.estimates import Estimate, Key


def _collect_keys_and_raters(table: ReportTable) -> set[Key | str]:
    keys = {cell.source.key for cell in table.cells if isinstance(cell, Quantity) and cell.source}
    return {*keys, *(key.rater for key in keys), *(key.versus for key in keys)}


class CrossReferences:
    """Points from the main text to its own tables and figures, and to those of the appendix.

    Attributes:
        labels: The label of each table, figure and panel of the main text, such as "Figure 2A", by its name.
    """

    def __init__(self, labels: Mapping[str, ExhibitLabel], appendix: Document, models: Sequence[str]) -> None:
        self.labels = labels
        self._models = set(models)
        self._appendix_labels = appendix.number_exhibits()
        tables = [block for block in appendix.blocks if isinstance(block, ReportTable) and block.numbered]
        self._contents = {table.anchor: _collect_keys_and_raters(table) for table in tables}

    def find_in_appendix(self, names: Sequence[str], about: Sequence[Phrase]) -> list[ExhibitLabel]:
        """Return the labels of those named, and of further tables for any estimates that they lack.

        Those named are dropped if their tables lack a model that the phrases mention.
        """
        values = list(walk_values(list(about)))
        keys = {value.key for value in values if isinstance(value, Estimate)}
        mentioned = {value for value in values if isinstance(value, str)}
        # Where each cohort has one, the later ones are named like confusion-2.
        anchors = {anchor for anchor in self._appendix_labels if re.sub(r"-\d+$", "", anchor) in names}
        covered = {item for anchor in anchors for item in self._contents.get(anchor, ())}
        if covered and not covered.issuperset(mentioned & self._models):
            anchors.clear()
            covered.clear()
        for anchor, contents in self._contents.items():
            if (keys & contents) - covered:
                anchors.add(anchor)
                covered |= contents
        return [label for anchor, label in self._appendix_labels.items() if anchor in anchors]

    def add_to(self, text: str, *names: str, about: Sequence[Phrase] = ()) -> str:
        """Return the text, its last sentence citing the named exhibits of the main text.

        Where it has none of them, it cites the appendix's, and any further tables behind `about`.
        """
        own = [self.labels[name] for name in names if name in self.labels]
        citation = join_labels(own or self.find_in_appendix(names, about))
        if not (text and citation):
            return text
        return f"{text[:-2]}; {citation})." if text.endswith(").") else f"{text[:-1]} ({citation})."
