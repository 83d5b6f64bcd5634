"""Write the declarations into the manual's tables and the signature of evaluate: python docs/update.py"""

from itertools import chain
from pathlib import Path
from textwrap import fill
from typing import Literal

from clineval.core.option_group import kinds_of
from clineval.core.options import OPTION_GROUPS, Options, list_options_by_topic
from clineval.measures.catalogue import list_measures
from clineval.questions import load_sections
from clineval.results.wording import DEFAULT_NOUNS

PACKAGE = Path(__file__).parents[1] / "clineval"

FIRST_OPTIONS = ["truth", "predicted", "probabilities", "classes", "patient"]
IN_PYTHON = {
    "probabilities": "Or a matrix, or a DataFrame with a column for each class.",
    "classes": "They also name the columns of a matrix, as model.classes_ does.",
    "metrics": 'A mapping, {"name": function}, adds your own, with scikit-learn\'s signature.',
}

# Reference, then the name in caret, yardstick and scikit-learn.
ELSEWHERE = {
    "accuracy": "|Accuracy|accuracy|accuracy_score",
    "no_information_rate": "Kuhn 2008|AccuracyNull||",
    "balanced_accuracy": "Brodersen 2010|Mean_Sensitivity|sens (macro)|balanced_accuracy_score",
    "macro_f1": "Opitz 2019|Mean_F1|f_meas (macro)|f1_score (macro)",
    "macro_ppv": "Sokolova 2009|Mean_Pos_Pred_Value|ppv (macro)|precision_score (macro)",
    "macro_specificity": "|Mean_Specificity|spec (macro)|",
    "weighted_f1": "||f_meas (macro_weighted)|f1_score (weighted)",
    "kappa": "Cohen 1960|Kappa|kap|cohen_kappa_score",
    "pairwise_kappa": "Cohen 1960|Kappa|kap|cohen_kappa_score",
    "weighted_kappa": "Cohen 1968||kap (quadratic)|cohen_kappa_score (quadratic)",
    "linear_weighted_kappa": "Cohen 1968||kap (linear)|cohen_kappa_score (linear)",
    "mcc": "Gorodkin 2004||mcc|matthews_corrcoef",
    **{f"top{depth}_accuracy": "|||top_k_accuracy_score" for depth in (2, 3, 5)},
    "macro_auroc": "|AUC|roc_aunu|roc_auc_score (ovr)",
    "hand_till_auroc": "Hand 2001||roc_auc (hand_till)|roc_auc_score (ovo)",
    "macro_average_precision": "|prAUC|average_precision (macro)|average_precision_score (macro)",
    "brier": "Brier 1950||brier_class|brier_score_loss",
    "scaled_brier": "Steyerberg 2010|||d2_brier_score",
    "log_loss": "Good 1952|logLoss|mn_log_loss|log_loss",
    "prevalence": "|Prevalence||",
    "sensitivity": "Altman 1994|Sensitivity|sens|recall_score",
    "specificity": "Altman 1994|Specificity|spec|",
    "ppv": "Altman 1994|Pos Pred Value|ppv|precision_score",
    "npv": "Altman 1994|Neg Pred Value|npv|",
    "f1": "van Rijsbergen 1979|F1|f_meas|f1_score",
    "lr_positive": "Deeks 2004|||class_likelihood_ratios",
    "lr_negative": "Deeks 2004|||class_likelihood_ratios",
    "alert_rate": "|Detection Prevalence|detection_prevalence|",
    "auroc": "Hanley 1982|ROC|roc_auc|roc_auc_score",
    "average_precision": "||average_precision|average_precision_score",
    **dict.fromkeys(("oe_ratio", "calibration_intercept", "calibration_slope"), "Van Calster 2016|||"),
    **dict.fromkeys(("ici", "top_call_ici"), "Austin 2019|||"),
    "set_coverage": "Ding 2025|||",
    **dict.fromkeys(("cases_found", "contraction_bound"), "Lakkaraju 2017|||"),
    "net_benefit": "Vickers 2006|||",
    "fleiss_kappa": "Fleiss 1971; with missing calls, Gwet 2014|||",
    "krippendorff_alpha": "Krippendorff 2004|||",
    "gwet_ac1": "Gwet 2008|||",
}
SCOPES = {
    "overall": "Over all classes",
    "class": "For each class against the rest",
    "class and threshold": "For each class at a threshold",
    "threshold": "At a cut-off of confidence",
}


def metrics_tables():
    for scope, heading in SCOPES.items():
        yield f"\n## {heading}\n"
        yield "| `metric` | Definition | Reference | caret | yardstick | scikit-learn |\n" + "|---" * 6 + "|"
        for metric in (each for each in list_measures() if each.scope == scope):
            names = ELSEWHERE.get(metric.name, "|||").split("|")
            names[1:] = [""] * 3 if "threshold" in scope else names[1:]
            yield f"| `{metric.name}` | {DEFAULT_NOUNS.fill(metric.definition)} | {' | '.join(names)} |"


def default_of(field):
    return (", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default) or ""


def options_tables():
    for heading, names in list_options_by_topic().items():
        yield f"\n## {heading}\n\n| Option | Meaning | Default |\n|---|---|---|"
        for name in names:
            field = Options.model_fields[name]
            yield f"| `{name}` | {field.description} | {default_of(field)} |"


def exhibits_table():
    yield "\n| Section | Names |\n|---|---|"
    for name, section in load_sections().items():
        if section.exhibits:
            yield f"| `{name}` | {', '.join(f'`{exhibit}`' for exhibit in section.exhibits)} |"


def group_options():
    """The options of evaluate under their headings, with the five that most people need first."""
    by_topic = {
        heading: [name for name in names if name not in FIRST_OPTIONS]
        for heading, names in list_options_by_topic().items()
    }
    return {"Most used": FIRST_OPTIONS, **by_topic}


def keywords():
    """Most options also take an array, a path or one item for a list, so only plain ones have a type."""
    for name in chain.from_iterable(group_options().values()):
        (kind, annotation), *others = kinds_of(Options.model_fields[name].annotation).items()
        hint = "Any"
        if kind in (bool, int, float) and not others:
            hint = f"{kind.__name__} | None"
        elif kind is Literal and not others:
            hint = str(annotation).removeprefix("typing.").replace("'", '"') + " | None"
        yield f"    {name}: {hint} = None,"


def arguments():
    for heading, names in group_options().items():
        yield f"\n    {heading}:"
        for name in names:
            field = Options.model_fields[name]
            default = f" Default: {default_of(field)}." if default_of(field) else ""
            text = f"{name}: {field.description}{default} {IN_PYTHON.get(name, '')}"
            yield fill(text, 110, initial_indent=" " * 8, subsequent_indent=" " * 12)


def format_group_stub():
    """Return the stub from which mypy and editors learn the fields that `Options` gathers at run time."""
    by_module = {}
    for group in OPTION_GROUPS:
        by_module.setdefault(group.__module__, []).append(group.__name__)
    lines = ["# Written by docs/update.py.", "# ruff: noqa: I001", "# fmt: off"]
    lines += [f"from {module} import {name}" for module, names in by_module.items() for name in names]
    lines += ["", "class AllGroups(", *(f"    {group.__name__}," for group in OPTION_GROUPS), "): ..."]
    return "\n".join(lines) + "\n"


def with_lines(text, after, before, lines):
    start = text.index(after) + len(after)
    return text[:start] + "\n".join(lines) + "\n" + text[text.index(before, start) :]


def updated():
    """Each file's path and the text that it should have."""
    for name, tables in (
        ("metrics.md", metrics_tables),
        ("options.md", options_tables),
        ("templates.md", exhibits_table),
    ):
        path = Path(__file__).with_name(name)
        yield (
            path,
            with_lines(path.read_text("utf-8"), "<!-- generated -->\n", "<!-- end -->", [*tables(), ""]),
        )
    yield PACKAGE / "core" / "_all_groups.pyi", format_group_stub()
    path = PACKAGE / "api" / "evaluate.py"
    text = with_lines(
        path.read_text("utf-8"), "    predictions: Any = None,\n    *,\n", "    progress: ", keywords()
    )
    yield path, with_lines(text, "the share of it that is done.\n", '    """', arguments())


if __name__ == "__main__":
    for page, text in updated():
        page.write_text(text, "utf-8", newline="\n")
