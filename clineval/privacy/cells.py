"""Take the results of too few patients out of a study's results, and count what is gone."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.core.cases import Cases
from clineval.core.errors import InputError
from clineval.core.labels import format_count
from clineval.privacy.ledger import Ledger
from clineval.privacy.partitions import Hidden, find_hidden
from clineval.privacy.rows import of_too_few_cases, of_too_few_readers
from clineval.questions.claims.results import Claim
from clineval.questions.participants.results import Characteristic
from clineval.questions.runs.results import FoldSpread
from clineval.questions.verdict.results import PassMark
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.counts import Share, Size
from clineval.results.estimates import Estimate, Estimates
from clineval.results.findings import Finding, WithheldFinding
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.keys import ALL_CASES, AVERAGE_AIDED, AVERAGE_READER, Group, Level
from clineval.results.reading import FlowStep

_AVERAGES = {"reader": AVERAGE_READER, "aided": AVERAGE_AIDED}
_NOBODYS = ""  # in place of a rater: the group has no results at all


class SmallCells:
    def __init__(self, results: FinishedResults, cases: Cases, ledger: Ledger) -> None:
        self._results, self._ledger, self._least = results, ledger, results.options.min_patients
        self._cohorts = [each for each in results.cohorts if each.name and each.size.patients < self._least]
        self._kept = [each for each in results.cohorts if each not in self._cohorts]
        self._check_the_rest_can_stand()
        self._hidden = [Hidden(each.group, each.size.patients, each.size.patients) for each in self._cohorts]
        self._uncounted: set[Group] = set()
        for cohort in self._kept:
            hidden, uncounted = find_hidden(results, cohort, cases)
            self._hidden += hidden
            self._uncounted |= {each.group for each in uncounted}
            for each in uncounted:
                self._enter(each)
        self._held = {(each.rater, each.group) for each in self._hidden}
        # With the others' results, a mean over readers would give away the one that is withheld.
        roles = {rater.name: rater.role for cohort in self._kept for rater in cohort.raters}
        self._held |= {(_AVERAGES.get(roles.get(name, ""), name), group) for name, group in self._held}
        few_cases = of_too_few_cases(results, self.holds)
        self._hidden += few_cases.values()
        self._of_few_readers = of_too_few_readers(results, ledger)
        self._rows = {*few_cases, *self._of_few_readers}
        for each in self._hidden:
            self._enter(each)

    def _check_the_rest_can_stand(self) -> None:
        needed = {
            "Every cohort": not self._kept,
            "The cohort of target_mix": self._results.target_cohort in [each.name for each in self._cohorts],
            "The tuning cohort": any(each.is_tuning for each in self._cohorts),
        }
        for which in (which for which, is_small in needed.items() if is_small):
            raise InputError(
                f"{which} has under {self._least} patients, so the report would describe single people. "
                "Change the cohorts or, if that may be published, lower min_patients.",
                option="min_patients",
            )

    def _enter(self, each: Hidden, opening: str = "") -> None:
        why = f"Results of under {self._least} patients"
        if each.patients >= self._least:
            why = f"Results from which subtraction would give those of under {self._least} patients"
        what = " in ".join(filter(None, [opening or each.rater, str(each.group)]))
        self._ledger.leave_out(
            f"{what} ({format_count(each.patients, 'patient')})", why, {"min_patients": each.few}
        )

    def holds(self, group: Group | None, *raters: str) -> bool:
        """Tell whether a group's results are withheld, as a whole or for one of these raters."""
        if group is None or not self._held:
            return False
        is_in_a_small_cohort = (_NOBODYS, group.whole_cohort) in self._held
        return is_in_a_small_cohort or any((rater, group) in self._held for rater in (_NOBODYS, *raters))

    def holds_row(self, row: Estimate) -> bool:
        key, raters = row.key, (row.key.rater, row.key.versus)
        if self.holds(key.group, *raters) or self.holds(key.minus_group, *raters):
            return True
        if not self._rows or key.minus_group is None:
            return bool(self._rows) and key in self._rows
        sides = (key._replace(group=group, minus_group=None) for group in (key.group, key.minus_group))
        return not self._rows.isdisjoint([key, *sides])

    def without_summaries(self, results: FinishedResults) -> FinishedResults:
        """Blank each test and each spread that takes in a withheld group, which it could give away."""
        if not self._held:
            return results
        why = (caveat(CaveatKind.UNDEFINED, "the test includes a group that is withheld"),)
        raters = [(cohort.group, rater) for cohort in self._kept for rater in cohort.raters]
        of_runs = {
            (at, each.name) for at, each in raters if any(self.holds(run, each.name) for run in each.runs)
        }
        of_folds = {
            (at, each.name) for at, each in raters if any(self.holds(fold, each.name) for fold in each.folds)
        }

        def blank(row: Estimate) -> Estimate:
            if any(self.holds(group, row.key.rater) for group in row.groups):
                return Estimate(row.key, row.metric, caveats=why)
            is_telling = row.spread and (row.key.group.whole_cohort, row.key.rater) in of_runs
            return row._replace(spread=None) if is_telling else row

        def is_telling_spread(output: object) -> bool:
            return isinstance(output, FoldSpread) and (output.key.group, output.key.rater) in of_folds

        outputs = tuple(output for output in results.outputs if not is_telling_spread(output))
        estimates = Estimates(map(blank, results.estimates), results.metrics)
        return replace(results, estimates=estimates, outputs=outputs)

    def with_counts(self, results: FinishedResults) -> FinishedResults:
        """Add a count of what is left out, and give the size of the study without it."""
        results = replace(results, findings=(*results.findings, *self._findings()))
        if not self._cohorts:
            return results
        sizes = [each.entered for each in self._kept]
        classes = {name: sum(each.classes.get(name, 0) for each in sizes) for name in results.size.classes}
        size = Size(
            sum(each.cases for each in sizes),
            min(results.size.patients, sum(each.patients for each in sizes)),
            {name: count for name, count in classes.items() if count},
        )
        gone = results.size.cases - size.cases
        step = FlowStep(f"in a cohort of under {self._least} patients", size.cases, "cases", gone)
        return replace(
            results, size=size, reading=replace(results.reading, flow=(*results.reading.flow, step))
        )

    def _findings(self) -> Iterator[Finding]:
        if self._cohorts:
            numbers = {
                "groups": len(self._cohorts),
                "cases": sum(each.entered.cases for each in self._cohorts),
            }
            yield Finding(WithheldFinding.WITHHELD_COHORTS, ALL_CASES, numbers=numbers)
        for group in dict.fromkeys(key.group.whole_cohort for key in self._of_few_readers):
            yield Finding(WithheldFinding.WITHHELD_READER_GROUPS, group)
        verdicts = {
            "claims": sum(self.holds_row(each.actual) for each in self._results.all_of(Claim)),
            "pass_marks": sum(self.holds_row(each.actual) for each in self._results.all_of(PassMark)),
        }
        if any(verdicts.values()):
            yield Finding(WithheldFinding.WITHHELD_VERDICTS, ALL_CASES, numbers=verdicts)
        for cohort in self._kept:
            yield from self._findings_in(cohort)

    def _findings_in(self, cohort: Cohort) -> Iterator[Finding]:
        for column, levels in cohort.subgroups.items():
            if sizes := [size for group, size in levels.items() if self.holds(group)]:
                numbers = {"groups": len(sizes), "cases": sum(size.cases for size in sizes)}
                numbers["largest"] = max(size.patients for size in sizes)
                yield Finding(WithheldFinding.WITHHELD_SUBGROUPS, cohort.group, "", (column,), numbers)
        subgroups = {group for levels in cohort.subgroups.values() for group in levels}
        own = [each for each in self._hidden if each.rater and each.group.whole_cohort == cohort.group]
        own = [each for each in own if each.group.subgroup]
        for kind, found in (
            (WithheldFinding.WITHHELD_OF_RATERS, [each for each in own if each.group in subgroups]),
            (WithheldFinding.WITHHELD_FOLDS, [each for each in own if each.group not in subgroups]),
        ):
            if found:
                names = tuple(dict.fromkeys(each.rater for each in found))
                numbers = {"groups": len({each.group for each in found})}
                numbers["largest"] = max(each.patients for each in found)
                yield Finding(kind, cohort.group, names=names, numbers=numbers)

    def pool(self, each: Characteristic) -> Characteristic:
        """Count the withheld levels of a characteristic together. One that no cohort may show is gone."""

        def is_shown(other: Characteristic, level: str) -> bool:
            return Group(other.group.cohort, Level(other.name, level)) not in self._uncounted

        alike = [other for other in self._results.all_of(Characteristic) if other.name == each.name]
        alike = [other for other in alike if not self.holds(other.group)]
        levels = {
            level: share if is_shown(each, level) else None
            for level, share in each.levels.items()
            if any(other.patients[level] and is_shown(other, level) for other in alike)
        }
        shares = [share for level, share in each.levels.items() if share and not is_shown(each, level)]
        pooled = Share(sum(share.part for share in shares), shares[0].whole) if shares else None
        each = replace(each, levels=levels, patients={}, pooled=pooled)
        if each.quartiles is not None and 0 < each.measured < self._least:
            self._enter(Hidden(each.group, each.measured, each.measured), f"quartiles of {each.name}")
            return each.without_quartiles()
        return each
