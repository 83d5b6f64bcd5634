"""Which options apply to a study, and the values that each can have in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from clineval.app.editing.roles import OF_A_MODEL, OF_ONE_COLUMN, OF_SEVERAL, models_of
from clineval.bundled import STYLES, TEMPLATES
from clineval.data_files import bundled_names
from clineval.inputs.study import Study
from clineval.measures.catalogue import declared_metrics
from clineval.options import Options, kinds_of
from clineval.results.doubts import Doubt

# Other steps of the page set these by pointing.
FILE_OPTIONS = ("table", "join", "join_on", "sheet", "encoding", "separator", "costs", "locked", "earlier")
COLUMN_OPTIONS = (*OF_ONE_COLUMN, *OF_SEVERAL, *OF_A_MODEL, "models", "aided", "ignore")
LABEL_OPTIONS = ("codes", "rename", "unknown", "abstain")
REPORT_OPTIONS = ("title", "template", "style", "paper", "nouns", "checklist")
NEVER_TYPED = ("join", "costs", "locked", "earlier", "checklist", "require_pass")


@dataclass(frozen=True)
class Facts:
    stated: Mapping[str, Any]
    columns: list[str]
    study: Study | None  # None while the input has problems

    def raters(self, role: str) -> list[str]:
        if self.study:
            return [each.name for each in self.study.cases.with_role(role)]
        of_role = {"model": models_of(self.stated), "reader": self.stated.get("readers", ())}
        return list(of_role.get(role, self.stated.get("aided", ())))

    @property
    def has_scores(self) -> bool:
        return any(own.keys() - {"predicted"} for own in models_of(self.stated).values())

    @property
    def cohorts(self) -> list[str]:
        study = self.study
        return list(study.cases.factors[study.cohort].levels) if study and study.cohort else []


def _when(condition: Callable[[Facts], object], *names: str) -> dict[str, Callable[[Facts], object]]:
    return dict.fromkeys(names, condition)


_APPLIES = {
    **_when(lambda facts: facts.study is None, "matrix"),
    **_when(lambda facts: facts.has_scores, "scale", "min_confidence", "training_mix", "thresholds"),
    **_when(lambda facts: facts.has_scores, "recalibrate", "aim"),
    **_when(lambda facts: len(facts.raters("model")) > 1, "lead", "select_by"),
    **_when(lambda facts: facts.raters("reader"), "reader_groups", "reader_confidence", "reading_time"),
    **_when(lambda facts: facts.raters("reader"), "reader_scores"),
    **_when(lambda facts: facts.raters("reader") and facts.raters("model"), "margin"),
    **_when(lambda facts: facts.stated.keys() & {"rater", "read_by", "reads"}, "condition"),
    **_when(lambda facts: facts.raters("aided") and len(facts.raters("model")) > 1, "aided_by"),
    **_when(lambda facts: "reader_confidence" in facts.stated, "confidence_levels"),
    **_when(lambda facts: "referred_by" in facts.stated, "referred_for"),
    **_when(lambda facts: len(facts.cohorts) > 1, "tune_on"),
    **_when(lambda facts: facts.stated.keys() & {"pass_marks", "template"}, "accept"),
    **_when(lambda facts: not facts.study or len(facts.study.cases.classes) > 2, "families", "ordered"),
    **_when(lambda facts: False, "reads", "read_by", "font", "metrics", "viewer"),
}


def applies(name: str, facts: Facts) -> bool:
    """One that has a value always does, so that nothing acts unseen."""
    if name in (*FILE_OPTIONS, *COLUMN_OPTIONS, *LABEL_OPTIONS, *REPORT_OPTIONS, *NEVER_TYPED):
        return False
    return name in facts.stated or bool(_APPLIES.get(name, lambda facts: True)(facts))


def choices(name: str, facts: Facts) -> list[str]:
    """Empty where any text will do."""
    kinds = kinds_of(Options.model_fields[name].annotation)
    one = get_args(kinds[tuple])[0] if tuple in kinds else kinds.get(Literal)
    if get_origin(one) is Literal and dict not in kinds:
        return list(get_args(one))
    leading = list(dict.fromkeys(each.name for each in declared_metrics() if each.can_lead))
    return {
        **dict.fromkeys(("lead", "aided_by"), facts.raters("model")),
        **dict.fromkeys(("primary_metric", "select_by"), leading),
        "tune_on": facts.cohorts,
        "accept": [doubt.key for doubt in Doubt if doubt.assurance],
        "referred_for": list(facts.study.cases.classes) if facts.study else [],
        "unit": list(dict.fromkeys(["case", "patient", *facts.columns])),
        "template": bundled_names(TEMPLATES),
        "style": bundled_names(STYLES),
    }.get(name, [])
