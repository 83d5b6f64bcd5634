"""Check that a list of codes explains every number in use."""

import re
from dataclasses import replace

from clineval.errors import Problem
from clineval.inputs.layout.columns import Layout
from clineval.inputs.log import Log
from clineval.labels import label_key, quoted
from clineval.options import Options

_NUMBER = re.compile(r"-?\d+")


def check_codes(layout: Layout, options: Options, log: Log) -> None:
    """A number that the list lacks would become a class. But labels for only a few numbers are no list."""
    explained = set(map(label_key, (*options.unknown, *options.abstain, *options.rename, *options.classes)))

    def is_unexplained(text: str, labels: set[str]) -> bool:
        return bool(_NUMBER.fullmatch(text)) and text not in labels and text not in explained

    for column in {each.name: each.as_classes() for each in layout.label_columns}.values():
        if not column.codes:
            continue
        found, labels = column.distinct(), set(column.codes.values())
        lacking = [text for text in found.texts if is_unexplained(text, labels)]
        if lacking and len(lacking) <= len(labels):
            flagged = found.among([text in lacking for text in found.texts])
            message = (
                f"Column {column.locate(flagged)} holds {quoted(lacking)}, which its codes do not explain. "
                "Check that the list is this column's; or add the number to it, to unknown or to abstain."
            )
            log.problems.append(replace(column.problem(message, flagged), option="codes"))
    for rater in layout.raters:
        labels = {label for _, column in rater.scores for label in (column.as_classes().codes or {}).values()}
        lacking = [each.name for label, each in rater.scores if is_unexplained(label, labels)]
        if lacking and any(label in labels for label, _ in rater.scores):
            message = (
                f"The codes do not say which class {quoted(lacking)} is for. Give every number its label."
            )
            log.problems.append(Problem(message, "codes"))
