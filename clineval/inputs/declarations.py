"""Which classes and models may be named in print, and which the user has yet to declare."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from clineval.flag_text import BETWEEN_TEXTS
from clineval.inputs.cases import Cases, Ints
from clineval.inputs.study import Study
from clineval.labels import find_label, label_key
from clineval.options import Options
from clineval.results.keys import LONE_MODEL

# Lowering min_patients shows small groups. It must not also let out every remark.
FEWEST_FOR_A_LABEL = 5


class Undeclared(NamedTuple):
    kind: Literal["label", "rater"]
    text: str
    patients: int  # who have the label, or whom the rater had


def list_undeclared(study: Study, options: Options) -> list[Undeclared]:
    """List the classes and the models that a report would not name. `options` are as the user stated them."""
    cases, released = study.cases, set(map(label_key, split_publish(study, options)))
    declared, least = declared_labels(study, options), max(options.min_patients, FEWEST_FOR_A_LABEL)
    found = [
        Undeclared("label", name, patients)
        for name, patients in zip(cases.classes, _patients_by_class(cases).tolist(), strict=True)
        if patients < least and label_key(name) not in declared
    ]
    # Raters and classes may both be numbered, and one text has one form throughout the results.
    published = set(cases.classes) - {each.text for each in found}
    found += [
        Undeclared("rater", model.name, int(np.count_nonzero(np.bincount(cases.patient[model.given]))))
        for model in cases.with_role("model")
        if model.name not in published and not _is_declared_model(model.name, study, options)
    ]
    return [each for each in found if label_key(each.text) not in released]


def split_publish(study: Study, options: Options) -> list[str]:
    """Return the texts that `publish` lists. An item that is no text of this study may hold several."""
    cases = study.cases
    levels = (level for factor in cases.factors.values() for level in factor.levels)
    known = set(
        map(label_key, [*cases.classes, *(each.name for each in cases.raters), *cases.factors, *levels])
    )
    known |= study.origins.patients_by_label.keys()
    texts: list[str] = []
    for item in options.publish:
        texts += [item] if label_key(item) in known else item.split(BETWEEN_TEXTS)
    return [text.strip() for text in texts if text.strip()]


def declared_labels(study: Study, options: Options) -> set[str]:
    """Return the keys of the labels that the user gave in an option, or that a model scores."""
    cases, renamed = study.cases, set(map(label_key, options.rename))
    # `classes` may list a label under its old name, which `rename` is there to take away.
    texts = [name for name in options.classes if label_key(name) not in renamed]
    # To rename a label to itself says that it is no code for missing, and not that it may be printed.
    texts += [new for old, new in options.rename.items() if label_key(old) != label_key(new)]
    texts += study.origins.given_labels
    for model in cases.with_role("model"):
        for run in model.runs or (model,):
            if run.probabilities is not None:
                texts += cases.classes_where(run.probabilities.outputs)
    return set(map(label_key, texts))


def _patients_by_class(cases: Cases) -> Ints:
    """Count the patients who have each class as their reference, a call, or a later choice."""
    columns = [cases.truth]
    for rater in cases.raters:
        for run in rater.runs or (rater,):
            columns += [run.calls, *(() if run.ranked is None else run.ranked.T)]
    return cases.patients_with(len(cases.classes), *columns)


def _is_declared_model(name: str, study: Study, options: Options) -> bool:
    if name == LONE_MODEL or study.uncorrected or study.origins.raters_are_settings:
        return True
    if _is_named_in_path(study.columns_used.get("rater", ""), study.paths):
        return True
    stated: Iterable[str | None] = (*options.models, options.lead, options.aided_by)
    models = [each.name for each in study.cases.with_role("model")]
    return any(text and find_label(text, models) == models.index(name) for text in stated)


def _is_named_in_path(rater: str, paths: Sequence[str]) -> bool:
    return rater in ("model", "{model}") and bool(paths) and all("{model}" in path for path in paths)
