"""What every section is given: the results, the number style, and whose results to show in detail."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from clineval.core.templates import Template, load_template
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import FIGURE_MAX_HEIGHT_INCHES, Block, Heading
from clineval.report.figures.sheet import Room
from clineval.report.numbers import NumberStyle, load_style
from clineval.report.phrases import Phrase, Value, cohort_title, phrase, rater_title, say, which_cohort, who
from clineval.results.caveats import Caveat
from clineval.results.counts import Matrix, Size
from clineval.results.curves import Curves
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort, FinishedResults, RaterFacts
from clineval.results.keys import AVERAGE_READER, Group, Level, Place, View
from clineval.results.metrics import Metric
from clineval.results.nouns import DEFAULT_NOUNS, Nouns
from clineval.results.quotes import render_wording

# Every model gets its matrix and its tables by class while there are no more than this of each.
MOST_SUBJECTS = 3
MOST_CLASS_ROWS = 75
PATIENTS_NOT_TRAINING = "the sampling of patients for these runs, not the luck of training"
MEANS_OVER_RUNS = f"{{its}} results are means over runs, and their intervals hold {PATIENTS_NOT_TRAINING}."

_CARET_NAMES = {
    "no_information_rate": "No Information Rate",
    "balanced_accuracy": "Balanced Accuracy",
    "ppv": "Pos Pred Value",
    "npv": "Neg Pred Value",
}


@dataclass(frozen=True, eq=False)
class Subject:
    """One rater in one cohort, and the way to their results."""

    results: FinishedResults
    cohort: Cohort
    rater: str
    name: str = ""  # tells it from the others; empty if it is alone
    subgroup: Level | None = None

    @property
    def group(self) -> Group:
        return self.cohort.group._replace(subgroup=self.subgroup)

    @property
    def keys(self) -> dict[str, Any]:
        return {"rater": self.rater, "group": self.group}

    def get(self, metric: str, **keys: Any) -> Estimate | None:
        return self.results.estimates.get(metric, **self.keys | keys)

    def defined(self, metric: str, **keys: Any) -> Estimate | None:
        row = self.get(metric, **keys)
        return row if row and row.defined else None

    def headline(self, **keys: Any) -> Estimate | None:
        """The primary metric's row or, where this input does not give it, the nearest to a headline."""
        return next(filter(None, (self.defined(name, **keys) for name in self.results.headlines)), None)

    @property
    def metric_between_groups(self) -> str:
        """The nearest to a headline that is compared. Without a stratified test, findings rest on it."""
        pairs = self.results.compared_groups
        compared = (
            name
            for name in self.results.headlines
            if any(self.get(name, group=first, minus_group=second) for first, second in pairs)
        )
        return next(compared, "")

    def group_tests(self, *, of_subgroups: bool) -> list[Estimate]:
        """Return this rater's stratified tests: between this cohort's subgroups, or between the cohorts."""
        own = [row for row in self.results.group_tests if row.key.rater == self.rater]
        if of_subgroups:
            return [row for row in own if row.key.group.whole_cohort == self.cohort.group]
        return [row for row in own if self.cohort.name and row.key.group.cohort is None]

    @property
    def as_locked(self) -> View:
        """The view of all cases in which the leading model is as it would go into use."""
        lock = self.results.lock
        is_so = lock and self.results.is_locked and lock.model == self.rater and lock.of_lead.changes_calls
        return "locked_all" if is_so else ""

    def place(self, view: View = "") -> Place:
        return Place(self.rater, self.group, view)

    @property
    def facts(self) -> RaterFacts:
        """A rater has them, and an average of raters does not."""
        facts = self.cohort.rater(self.rater)
        assert facts is not None
        return facts

    @property
    def size(self) -> Size:
        return self.facts.subgroups[self.group] if self.subgroup else self.facts.size

    @property
    def matrix(self) -> Matrix:
        """Only a rater who makes calls has one."""
        return self.results.matrices[self.place()]

    def curves(self, view: View = "") -> Curves:
        return self.results.curves[self.place(view)]

    @property
    def has_probabilities(self) -> bool:
        facts = self.cohort.rater(self.rater)
        return facts is not None and facts.has_probabilities

    @property
    def beside_readers(self) -> View:
        """The view that holds this rater's results on the cases that the readers read."""
        is_so = self.place("read") in self.results.matrices or self.get("macro_auroc", view="read")
        return "read" if is_so else ""

    @property
    def unequal_reading(self) -> list[int]:
        """Each reader's cases, if the readers did not all read the same ones."""
        read = [each.size.cases for each in self.cohort.raters if each.role == "reader"]
        average = self.headline(rater=AVERAGE_READER)
        return read if average and min(read) < average.cases else []

    @property
    def answers(self) -> str:
        """What a journal calls this rater's calls."""
        return "predictions" if self.rater in self.cohort.with_role("model") else "diagnoses"

    @property
    def described(self) -> Phrase:
        pattern = "{who} in {cohort}" if self.cohort.name else "{who}"
        whose = phrase(pattern, who=who(self.rater), cohort=which_cohort(self.cohort.name))
        if self.subgroup is None:
            return whose
        return phrase("{whose}, where {column} is {value}", whose=whose, **self.subgroup._asdict())


@dataclass(frozen=True, eq=False)
class Report:
    results: FinishedResults
    style: NumberStyle
    template: Template
    cohorts: Sequence[Cohort]
    classes: Sequence[str]  # those to draw
    room: Room  # of each figure
    nouns: Nouns
    rater: str | None = None  # in place of the leading models
    as_panel: bool = False  # of a lettered figure, whose legend has its heading and the notice
    on_console: bool = False  # no figures, no limit of pages, and caret's names

    @classmethod
    def of(cls, results: FinishedResults) -> "Report":
        style, template = load_style(results.options.style), load_template(results.options.template)
        room = Room(tallest=FIGURE_MAX_HEIGHT_INCHES[results.options.paper])
        nouns = Nouns(results.options.nouns)
        return cls(results, style, template, results.cohorts, results.classes, room, nouns)

    def subject(self, cohort: Cohort, rater: str = "", name: str = "") -> Subject:
        """By default, the cohort's leading rater."""
        return Subject(self.results, cohort, rater or cohort.lead, name)

    def named(self, pairs: Iterable[tuple[Cohort, str]]) -> list[Subject]:
        """Subjects, each named by what tells it from the others."""
        pairs = list(pairs)
        if len({rater for _, rater in pairs}) == 1:
            return [self.subject(cohort, rater, cohort_title(cohort.name)) for cohort, rater in pairs]
        return [
            self.subject(cohort, rater, ", ".join(filter(None, [rater_title(rater), cohort.name])))
            for cohort, rater in pairs
        ]

    @cached_property
    def subjects(self) -> list[Subject]:
        """Those whose results are given class by class."""
        if not self.results.has_reference:
            return []
        if self.rater:
            return self.named((cohort, self.rater) for cohort in self.cohorts if cohort.rater(self.rater))
        every = [(cohort, rater) for cohort in self.cohorts for rater in cohort.leaders]
        if self.on_console:
            fits = all(len(cohort.leaders) <= MOST_SUBJECTS for cohort in self.cohorts)
        else:
            fits = len(every) <= MOST_SUBJECTS and len(every) * len(self.results.classes) <= MOST_CLASS_ROWS
        return self.named((cohort, rater) for cohort, rater in every if fits or rater == cohort.lead)

    @cached_property
    def with_probabilities(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.has_probabilities]

    @cached_property
    def with_calls(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.facts.makes_calls]

    @cached_property
    def with_scores(self) -> list[Subject]:
        """The models whose probabilities or raw scores rank the cases."""
        models = (each for each in self.subjects if each.facts.role == "model")
        return [each for each in models if each.has_probabilities or each.facts.has_raw_scores]

    @cached_property
    def with_runs(self) -> list[Subject]:
        return [subject for subject in self.every_model if subject.facts.runs]

    def of_runs(self, pattern: str) -> str:
        """A caption's sentence on how runs are shown, if there are any. `{its}` stands for the model's."""
        if not self.with_runs:
            return ""
        all_have = len(self.with_runs) == len(self.every_model)
        some = "where a model has several runs, " + pattern.format(its="its")
        return self.say(pattern.format(its="a model's") if all_have else some)

    @cached_property
    def every_model(self) -> list[Subject]:
        return self.named((cohort, name) for cohort in self.cohorts for name in cohort.models)

    def headlines(self, count: int, among: Iterable[str] | None = None) -> list[str]:
        """The primary metric, and the usual ones after it, as far as they were computed."""
        allowed = set(self.results.headlines if among is None else among)
        return [name for name in self.results.headlines if name in allowed][:count]

    def metrics(self, scope: str, *needs: str, but: Iterable[str] = ()) -> list[str]:
        """The declared metrics of a kind. A table that asks for them here shows any that is added."""
        chosen = (each for each in self.results.metrics if each.scope == scope and each.needs in needs)
        return [each.name for each in chosen if each.name not in but]

    def title_of(self, metric: Metric | str) -> str:
        metric = self.results.metric(metric) if isinstance(metric, str) else metric
        title = _CARET_NAMES.get(metric.name, metric.title) if self.on_console else metric.title
        return self.words(title).replace("\N{MINUS SIGN}", self.style.minus)

    @property
    def title(self) -> str:
        usual = self.template.title if self.results.has_reference else "Agreement between observers"
        return self.results.options.title or usual

    @property
    def unaided(self) -> str:
        """A word to go before "reader", where there were aided reads too."""
        return "unaided " if self.results.with_role("aided") else ""

    @property
    def level(self) -> str:
        return self.style.exact(100 * self.results.options.level) + "%"

    @property
    def notice(self) -> str:
        """What must be known wherever results are shown."""
        if not (least := self.results.options.min_confidence):
            return ""
        return f"A model gave no answer where its highest probability was under {self.style.exact(least)}."

    def not_a_test(self, groups: Collection[Group]) -> str:
        """For whatever shows these cohorts, if the tuning cohort is one of them."""
        tuning = [each.name for each in self.cohorts if each.is_tuning and each.name and each.group in groups]
        pattern = "{cohort} is not a test: the choices were made on it."
        return self.say(pattern, cohort=which_cohort(tuning[0])) if tuning else ""

    @cached_property
    def tests(self) -> list[Cohort]:
        """The cohorts that test the choices or, if none does, all."""
        return [
            each
            for each in self.cohorts
            if each.is_test or not (self.results.lock or self.results.one_of(Decision))
        ] or list(self.cohorts)

    def say(self, pattern: str, **values: Value) -> str:
        return say(Phrase(pattern, values), self.style, self.nouns)

    def whose(self, subjects: Sequence[Subject]) -> Phrase:
        """For a caption, which must stand alone."""
        raters = [who(rater) for rater in dict.fromkeys(subject.rater for subject in subjects)]
        cohorts = list(dict.fromkeys(subject.cohort.name for subject in subjects))
        if cohorts == [""]:
            return phrase("{raters}", raters=raters)
        if 1 < len(cohorts) == len(self.cohorts):
            return phrase("{raters} in each cohort", raters=raters)
        return phrase(
            "{raters} in {cohorts}", raters=raters, cohorts=[which_cohort(name) for name in cohorts]
        )

    def words(self, template: str) -> str:
        """Return a fixed text of ours, such as a column's title, with the study's nouns filled in."""
        return self.nouns.fill(template)

    def render(self, wording: str | Caveat) -> str:
        """Return a caveat, or the wording of a note, with the study's nouns and this style's decimal mark."""
        marked = wording.wording if isinstance(wording, Caveat) else wording
        return render_wording(marked, self.nouns, self.style.decimal_mark)

    def without_nouns(self) -> "Report":
        """Return the same report in our own words, case and reader, as the author's screen has them."""
        return replace(self, nouns=DEFAULT_NOUNS)


def headed(title: str, blocks: Iterable[Block], *, new_page: bool = False) -> Iterator[Block]:
    """The blocks under a heading; nothing at all if there are none."""
    for place, block in enumerate(blocks):
        if not place:
            yield Heading(title, new_page=new_page)
        yield block


def sentences(*parts: str | None) -> str:
    """Those that apply, as one text."""
    return " ".join(filter(None, parts))
