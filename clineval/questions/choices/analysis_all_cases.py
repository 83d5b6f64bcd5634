"""The view `locked_all`: a model whose choices change its calls, before any cut-off.

A verdict must be about the model that goes into use. What it is set against stands as it was given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clineval.core.labels import find_label
from clineval.engine.case_set import Request
from clineval.engine.requests import differences
from clineval.engine.targets import Target
from clineval.measures.catalogue import list_performance_measures
from clineval.questions.choices.analysis_one_model import LockedModel
from clineval.questions.readers.analysis import mean_difference
from clineval.results.keys import AVERAGE_READER

# What an internal review prints of the leading model. Any other measure is given if it is to be judged.
_PRINTED = ("accuracy", "balanced_accuracy", "macro_auroc", "sensitivity", "ppv", "auroc", "oe_ratio")


def _against(model: LockedModel, name: str) -> Iterator[Request]:
    case_set, rater = model.case_set, model.prepared
    others = [each.name for each in case_set.cases.raters]
    if (place := find_label(name, [*others, AVERAGE_READER])) is None:
        return iter(())
    if place < len(others):
        return differences(case_set, [(rater, case_set.cases.raters[place])])
    pairs = [(rater, reader) for reader in case_set.cases.select_raters("reader")]
    return mean_difference(case_set, pairs, rater.name)


def on_all_cases(model: LockedModel, targets: Sequence[Target], primary: str | None) -> Iterator[Request]:
    case_set, leads = model.case_set, model.name == model.lock.model
    own = [each for each in targets if (find_label(each.rater, [model.name]) == 0 if each.rater else leads)]
    names = {each.metric for each in own if not each.versus}
    if leads and not case_set.group.subgroup:
        names |= {*_PRINTED, *filter(None, [primary])}
    measures = [each for each in list_performance_measures() if each.name in names]
    requests = [case_set.request_one(*each) for each in case_set.samples_for(measures, model.prepared)]
    for versus in dict.fromkeys(each.versus for each in own if each.versus):
        metrics = {each.metric for each in own if each.versus == versus}
        requests += (each for each in _against(model, versus) if each.key.metric in metrics)
    return (replace(each, key=each.key._replace(view="locked_all")) for each in requests)
