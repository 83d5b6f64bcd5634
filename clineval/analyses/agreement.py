"""Do the raters agree with each other? An abstention names no class, so it is left out here."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER
from clineval.analyses.rows import Request, alone
from clineval.analyses.setting import Setting
from clineval.inputs.cases import Rater
from clineval.measures.catalogue import CATALOGUE, find
from clineval.measures.large_sample_kappa import LARGE_SAMPLE_KAPPA, has_plenty
from clineval.measures.sample import Sample


def _pairwise(setting: Setting, raters: list[Rater]) -> Iterator[Request]:
    """Cohen's kappa of one rater, with the other's calls in place of the truth."""
    cases = setting.cases
    kinds = {"pairwise_kappa": "kappa"}
    if cases.ordered:
        kinds = {"pairwise_kappa": "weighted_kappa", "pairwise_linear_kappa": "linear_weighted_kappa"}
    for first, second in combinations(raters, 2):
        rows = np.flatnonzero((first.calls >= 0) & (second.calls >= 0))
        sample = Sample(replace(cases, truth=second.calls), first, rows)
        for metric, name in kinds.items() if len(rows) else ():
            note = "quadratic weights" if name == "weighted_kappa" else ""
            is_large = name == "kappa" and setting.scheme.repaired and has_plenty(sample)
            yield alone(
                LARGE_SAMPLE_KAPPA if is_large else find(name),
                sample,
                versus=second.name,
                metric=metric,
                note=note,
            )


def _of_panel(setting: Setting, readers: tuple[Rater, ...], name: str) -> Iterator[Request]:
    if len(readers) < 2:
        return
    rows = np.flatnonzero(np.sum([reader.calls >= 0 for reader in readers], axis=0) >= 2)
    sample = Sample(replace(setting.cases, raters=readers), readers[0], rows)
    for measure in CATALOGUE if len(rows) else ():
        if measure.needs == "agreement":
            yield alone(
                measure,
                sample,
                rater=name,
                note=f"{'scored ' * setting.cases.has_reference}cases with two or more calls",
            )


def agreement(setting: Setting, models: list[Rater]) -> Iterator[Request]:
    readers = setting.cases.with_role("reader")
    yield from _pairwise(setting, [*models, *readers])
    yield from _of_panel(setting, readers, AVERAGE_READER)
    yield from _of_panel(setting, setting.cases.with_role("aided"), AVERAGE_AIDED)
