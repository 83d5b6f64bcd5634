"""`Report`, which every section, finding and methods text is given, and `Subject`, a rater in a cohort."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from clineval.core.data_files import Template, load_template
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import FIGURE_MAX_HEIGHT_INCHES, Block, Heading
from clineval.report.figures.layout import Room
from clineval.report.numbers import NumberStyle, load_style
from clineval.report.phrases import (
    Phrase,
    Value,
    abridge,
    describe_tuning_use,
    format_cohort,
    format_phrase,
    format_rater,
    name_cohort,
    name_rater,
    phrase,
)
from clineval.results.estimates import Caveat, Estimate
from clineval.results.finished import Cohort, FinishedResults, RaterFacts
from clineval.results.keys import AVERAGE_READER, Group, Level, RaterKey, View
from clineval.results.metrics import Metric
from clineval.results.summaries import Curves, Matrix, Size
from clineval.results.wording import DEFAULT_NOUNS, Nouns, render_wording

# Every model gets its matrix and its tables by class while there are no more than this of each.
MAX_SUBJECTS = 3
_MAX_CLASS_ROWS = 75
INTERVALS_OF_RUNS = "intervals reflect the sampling of patients, not the variation between training runs"
MEANS_OVER_RUNS = "{its} results are means over runs."

_CARET_TITLES = {
    "no_information_rate": "No Information Rate",
    "balanced_accuracy": "Balanced Accuracy",
    "ppv": "Pos Pred Value",
    "npv": "Neg Pred Value",
}


@dataclass(frozen=True, eq=False)
class Subject:
    """One rater in one cohort, through which their results are looked up. A `Report` makes them.

    Attributes:
        results: Those of the whole study.
        cohort: The cohort.
        rater: The rater's name in the results, or that of a summary such as `AVERAGE_READER`.
        name: A title that tells it from the subjects shown with it; empty if it is alone.
        subgroup: Narrows it to one subgroup of the cohort.
    """

    results: FinishedResults
    cohort: Cohort
    rater: str
    name: str = ""
    subgroup: Level | None = None

    @property
    def group(self) -> Group:
        """The key of its cases in the results."""
        return self.cohort.group._replace(subgroup=self.subgroup)

    @property
    def keys(self) -> dict[str, Any]:
        """The keywords that select its rows among `results.estimates`."""
        return {"rater": self.rater, "group": self.group}

    def get(self, metric: str, **keys: Any) -> Estimate | None:
        """Return its estimate of a metric, or None if that was not computed.

        `keys` are further fields of the estimate's `Key`, such as `label="Lung"`, `view="answered"` or
        `versus=AVERAGE_READER`. They override its own rater and group.
        """
        return self.results.estimates.get(metric, **self.keys | keys)

    def get_defined(self, metric: str, **keys: Any) -> Estimate | None:
        """Return what `get` does, but None for an estimate that is NA too."""
        row = self.get(metric, **keys)
        return row if row and row.is_defined else None

    def get_headline(self, **keys: Any) -> Estimate | None:
        """Return the estimate of the primary metric or, failing that, of the next headline metric."""
        return next(
            filter(None, (self.get_defined(metric, **keys) for metric in self.results.headlines)), None
        )

    @property
    def metric_between_groups(self) -> str:
        """The first headline metric compared between groups. Without a stratified test, findings use it."""
        pairs = self.results.compared_groups
        for metric in self.results.headlines:
            if any(self.get(metric, group=first, minus_group=second) for first, second in pairs):
                return metric
        return ""

    def get_group_tests(self, *, of_subgroups: bool) -> list[Estimate]:
        """Return this rater's stratified tests: between this cohort's subgroups, or between the cohorts."""
        tests = [row for row in self.results.group_tests if row.key.rater == self.rater]
        if of_subgroups:
            return [row for row in tests if row.key.group.whole_cohort == self.cohort.group]
        return [row for row in tests if self.cohort.name and row.key.group.cohort is None]

    @property
    def locked_view(self) -> View:
        """The view of all cases in which the leading model is as it would go into use."""
        lock = self.results.lock
        if lock and self.results.is_locked and lock.model == self.rater and lock.lead_choices.changes_calls:
            return "locked_all"
        return ""

    def get_key(self, view: View = "") -> RaterKey:
        """Return its key in `results.matrices` and `results.curves`."""
        return RaterKey(self.rater, self.group, view)

    @property
    def facts(self) -> RaterFacts:
        """The rater's role, runs and kind of output. An average of raters has none, and must not ask."""
        facts = self.cohort.get_rater(self.rater)
        assert facts is not None
        return facts

    @property
    def size(self) -> Size:
        """The counts of its cases, patients and classes."""
        return self.facts.subgroups[self.group] if self.subgroup else self.facts.size

    @property
    def matrix(self) -> Matrix:
        """The confusion matrix. Only a rater who makes calls has one."""
        return self.results.matrices[self.get_key()]

    def get_curves(self, view: View = "") -> Curves:
        """Return its ROC, calibration and other curves."""
        return self.results.curves[self.get_key(view)]

    @property
    def has_probabilities(self) -> bool:
        """Whether the rater gave probabilities; False for an average of raters."""
        facts = self.cohort.get_rater(self.rater)
        return facts is not None and facts.has_probabilities

    @property
    def read_view(self) -> View:
        """The view that holds this rater's results on the cases that the readers read."""
        if self.get_key("read") in self.results.matrices or self.get("macro_auroc", view="read"):
            return "read"
        return ""

    @property
    def unequal_read_counts(self) -> list[int]:
        """Each reader's number of cases; empty if they all read the same ones."""
        counts = [rater.size.cases for rater in self.cohort.raters if rater.role == "reader"]
        average = self.get_headline(rater=AVERAGE_READER)
        return counts if average and min(counts) < average.cases else []

    @property
    def word_for_calls(self) -> str:
        """A journal's word for this rater's calls."""
        return "predictions" if self.rater in self.cohort.list_raters("model") else "diagnoses"

    @property
    def description(self) -> Phrase:
        """Its name within a sentence, such as "the model in the external cohort, where sex is F"."""
        pattern = "{rater} in {cohort}" if self.cohort.name else "{rater}"
        subject = phrase(pattern, rater=name_rater(self.rater), cohort=name_cohort(self.cohort.name))
        if self.subgroup is None:
            return subject
        return phrase("{subject}, where {column} is {value}", subject=subject, **self.subgroup._asdict())


@dataclass(frozen=True, eq=False)
class Report:
    """The results with all that is needed to put them into words, tables and figures.

    Our text has placeholders for the study's nouns, such as `$cases`, and must be finished by `say` (a
    sentence with values), `write` (several), `words` (a fixed text) or `render` (a caveat or a note).

    Attributes:
        results: The finished results. They hold no case.
        style: Formats every number.
        template: Says which sections, tables and figures are printed.
        cohorts: The cohorts to show: all, unless `Result.plot` asks for one.
        classes: The classes to draw, likewise.
        room: The space of each figure.
        nouns: The study's words for a case, a reader and a record.
        rater: A rater to show in detail in place of the leading models.
        as_panel: Figures are panels of a lettered one in the main text, and have short captions.
        normalize: The shares that `Result.plot` asks the confusion matrix to show in place of counts.
        cohort_is_known: An earlier sentence named the only cohort that is shown, so later ones need not.
        on_console: There are no figures and no limit of pages, and metrics have the names of R's caret.
    """

    results: FinishedResults
    style: NumberStyle
    template: Template
    cohorts: Sequence[Cohort]
    classes: Sequence[str]
    room: Room
    nouns: Nouns
    rater: str | None = None
    as_panel: bool = False
    normalize: str | None = None
    cohort_is_known: bool = False
    on_console: bool = False

    @classmethod
    def from_results(cls, results: FinishedResults) -> "Report":
        """Return the report of all these results, in the style and the template of their options."""
        options = results.options
        style = load_style(options.style)
        template = load_template(options.template)
        room = Room(tallest=FIGURE_MAX_HEIGHT_INCHES[options.paper])
        return cls(results, style, template, results.cohorts, results.classes, room, Nouns(options.nouns))

    def without_nouns(self) -> "Report":
        """Return the same report in our own words, case and reader, as the author's screen has them."""
        return replace(self, nouns=DEFAULT_NOUNS)

    # Whose results to show.

    def get_subject(self, cohort: Cohort, rater: str = "", name: str = "") -> Subject:
        """Return a rater in a cohort: by default, the cohort's leading rater."""
        return Subject(self.results, cohort, rater or cohort.lead, name)

    def name_subjects(self, pairs: Iterable[tuple[Cohort, str]]) -> list[Subject]:
        """Return a subject for each cohort and rater, named by what tells it from the others."""
        pairs = list(pairs)
        if len({rater for _, rater in pairs}) == 1:
            return [self.get_subject(cohort, rater, format_cohort(cohort.name)) for cohort, rater in pairs]
        return [
            self.get_subject(
                cohort, rater, ", ".join(filter(None, [self.title_of_rater(rater), cohort.name]))
            )
            for cohort, rater in pairs
        ]

    def get_main_subject(self, cohort: Cohort) -> Subject:
        """Return the rater whom a sentence is about: the lead or, with readers alone, their average."""
        is_panel = not cohort.models and len(cohort.readers) > 1
        return self.get_subject(cohort, AVERAGE_READER if is_panel else "")

    @cached_property
    def subjects(self) -> list[Subject]:
        """The subjects that are shown class by class: each cohort's leaders if few, or else its lead."""
        if not self.results.has_reference:
            return []
        if self.rater:
            return self.name_subjects(
                (cohort, self.rater) for cohort in self.cohorts if cohort.get_rater(self.rater)
            )
        pairs = [(cohort, rater) for cohort in self.cohorts for rater in cohort.leaders]
        if self.on_console:
            all_fit = all(len(cohort.leaders) <= MAX_SUBJECTS for cohort in self.cohorts)
        else:
            all_fit = len(pairs) <= MAX_SUBJECTS and len(pairs) * len(self.results.classes) <= _MAX_CLASS_ROWS
        return self.name_subjects(
            (cohort, rater) for cohort, rater in pairs if all_fit or rater == cohort.lead
        )

    @cached_property
    def subjects_with_probabilities(self) -> list[Subject]:
        """Those of `subjects` that gave probabilities."""
        return [subject for subject in self.subjects if subject.has_probabilities]

    @cached_property
    def subjects_with_calls(self) -> list[Subject]:
        """Those of `subjects` that name a class for each case."""
        return [subject for subject in self.subjects if subject.facts.makes_calls]

    @cached_property
    def subjects_with_scores(self) -> list[Subject]:
        """The models among `subjects` whose probabilities or raw scores rank the cases."""
        models = (subject for subject in self.subjects if subject.facts.role == "model")
        return [model for model in models if model.has_probabilities or model.facts.has_raw_scores]

    @cached_property
    def all_models(self) -> list[Subject]:
        """Every model in every cohort, whether or not it is among `subjects`."""
        return self.name_subjects((cohort, model) for cohort in self.cohorts for model in cohort.models)

    @cached_property
    def models_with_runs(self) -> list[Subject]:
        """All models that have several runs, in every cohort."""
        return [model for model in self.all_models if model.facts.runs]

    @cached_property
    def test_cohorts(self) -> list[Cohort]:
        """The cohorts that test the choices; or all, if none does or there is nothing to test."""
        cohorts = [cohort for cohort in self.cohorts if cohort.is_test]
        has_something_to_test = self.results.lock or self.results.get_output(Decision)
        return cohorts if cohorts and has_something_to_test else list(self.cohorts)

    @cached_property
    def of_tests(self) -> "Report":
        """The same report without any cohort that was used only for tuning."""
        return replace(self, cohorts=self.test_cohorts)

    @property
    def continued(self) -> "Report":
        """The same report, for sentences that follow one in which its only cohort was named."""
        return replace(self, cohort_is_known=len(self.cohorts) == 1)

    @property
    def main_cohort(self) -> Cohort:
        """The cohort to show where there is room for one: the external one, or else the largest."""
        return max(self.cohorts, key=lambda cohort: ("external" in cohort.name.lower(), cohort.size.cases))

    @property
    def positive_class(self) -> str:
        """The rarer of two classes, which is usually the one sought; empty unless there are two."""
        sizes = self.results.size.classes
        return min(reversed(list(sizes)), key=lambda name: sizes[name]) if len(sizes) == 2 else ""

    # Which metrics to show.

    def list_headlines(self, count: int, among: Iterable[str] | None = None) -> list[str]:
        """Return up to `count` computed metrics: the primary one, and the usual ones after it."""
        allowed = set(self.results.headlines if among is None else among)
        return [metric for metric in self.results.headlines if metric in allowed][:count]

    def list_metrics(self, scope: str, *needs: str, but: Iterable[str] = ()) -> list[str]:
        """Return the names of the metrics with this `Metric.scope` and one of these `needs`, `but` some.

        A table that asks for its metrics here shows any that is added later.
        """
        return [
            metric.name
            for metric in self.results.metrics
            if metric.scope == scope and metric.needs in needs and metric.name not in but
        ]

    # Finished text.

    def say(self, pattern: str, **values: Value) -> str:
        """Return a sentence with its values and nouns filled in and a capital first letter. See `Phrase`."""
        return format_phrase(Phrase(pattern, values), self.style, self.nouns, self.level)

    def write(self, sentences: Sequence[Value]) -> str:
        """Return sentences as finished text, each with its capital letter and full stop."""
        return self.say("{sentences:sentences}", sentences=list(sentences))

    def words(self, template: str) -> str:
        """Return a fixed text of ours, such as a column's title, with the study's nouns filled in."""
        return self.nouns.fill(template)

    def render(self, wording: str | Caveat) -> str:
        """Return a caveat, or the wording of a note, with the study's nouns and this style's decimal mark."""
        marked = wording.wording if isinstance(wording, Caveat) else wording
        return render_wording(marked, self.nouns, self.style.decimal_mark)

    def title_of(self, metric: Metric | str) -> str:
        """Return the title of a metric, or of the metric with this name, for a table or a figure."""
        metric = self.results.get_metric(metric) if isinstance(metric, str) else metric
        title = _CARET_TITLES.get(metric.name, metric.title) if self.on_console else metric.title
        return self.words(title).replace("\N{MINUS SIGN}", self.style.minus)

    def title_of_rater(self, rater: str) -> str:
        """Return a rater's name for a table or a figure, such as "Average reader" or "Pathologist 2"."""
        return format_rater(rater, self.nouns)

    @property
    def title(self) -> str:
        """The title of the document."""
        default = self.template.title if self.results.has_reference else "Agreement between observers"
        return self.results.options.title or default

    @property
    def unaided_prefix(self) -> str:
        """The word "unaided " to go before "reader" if there were aided reads too; otherwise empty."""
        return "unaided " if self.results.list_raters("aided") else ""

    @property
    def level(self) -> str:
        """The confidence level, such as "95%"."""
        return self.style.format_exact(100 * self.results.options.level) + "%"

    @property
    def notice(self) -> str:
        """What must be known wherever results are shown; usually empty."""
        cut_off = self.results.options.min_confidence
        if not cut_off:
            return ""
        limit = self.style.format_exact(cut_off)
        return f"A model gave no answer when its highest probability was below {limit}."

    def describe_runs(self, pattern: str) -> str:
        """Return a caption's sentence on how runs are shown, or "" if no model has runs.

        In `pattern`, such as `MEANS_OVER_RUNS`, `{its}` stands for the model's.
        """
        if not self.models_with_runs:
            return ""
        if len(self.models_with_runs) == len(self.all_models):
            return self.say(pattern.format(its="a model's"))
        return self.say("where a model has several runs, " + pattern.format(its="its"))

    def warn_of_tuning_cohort(self, groups: Collection[Group]) -> str:
        """Return a warning for whatever shows these cohorts, or "" if the tuning cohort is not one."""
        for cohort in self.cohorts:
            if cohort.is_tuning and cohort.name and cohort.group in groups:
                return self.write([describe_tuning_use(cohort.name)])
        return ""

    def describe_subjects(self, subjects: Sequence[Subject]) -> Phrase:
        """Return the subjects' raters and cohorts in words, so that a caption can stand alone."""
        raters = [name_rater(rater) for rater in dict.fromkeys(subject.rater for subject in subjects)]
        cohorts = list(dict.fromkeys(subject.cohort.name for subject in subjects))
        if cohorts == [""]:
            return phrase("{raters}", raters=raters)
        if len(cohorts) > 1 and len(cohorts) == len(self.cohorts):
            return phrase("{raters} in each cohort", raters=raters)
        return phrase(
            "{raters} in {cohorts}",
            raters=raters,
            cohorts=abridge([name_cohort(name) for name in cohorts], 3),
        )


def add_heading(title: str, blocks: Iterable[Block], *, new_page: bool = False) -> Iterator[Block]:
    """Yield a heading and the blocks, or nothing at all if there are no blocks."""
    for index, block in enumerate(blocks):
        if index == 0:
            yield Heading(title, new_page=new_page)
        yield block


def join_sentences(*parts: str | None) -> str:
    """Return the parts that are not empty as one text."""
    return " ".join(filter(None, parts))
