"""Results that describe too few patients. They are left out and counted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clineval.errors import InputError
from clineval.gate.ledger import Ledger
from clineval.gate.reader_groups import of_too_few_readers
from clineval.inputs.coding.factors import MISSING_LEVEL
from clineval.labels import counted
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.counts import Characteristic, Share, Size
from clineval.results.estimates import Estimate, Estimates, Key
from clineval.results.findings import Finding, FindingKind
from clineval.results.finished import Cohort, FinishedResults, RaterFacts
from clineval.results.keys import ALL_CASES, AVERAGE_AIDED, AVERAGE_READER, Group, Level
from clineval.results.reading import FlowStep

_AVERAGES = {AVERAGE_READER: "reader", AVERAGE_AIDED: "aided"}


class SmallCells:
    def __init__(self, results: FinishedResults, ledger: Ledger) -> None:
        self._results, self._ledger, self._least = results, ledger, results.options.min_patients
        self._cohorts = [each for each in results.cohorts if each.name and self._is_small(each.size)]
        self.kept_cohorts = [each for each in results.cohorts if each not in self._cohorts]
        self._check_the_rest_can_stand()
        self._groups: set[Group] = set()  # of nobody's results
        self._of_raters: set[tuple[str, Group]] = set()
        for cohort in self._cohorts:
            self._leave_out(cohort.group, cohort.size)
        for cohort in self.kept_cohorts:
            self._find_in(cohort)
        # A subgroup and a rater may both be large enough, and a measure apply to only a few of the cases.
        subgroups = {
            group for each in self.kept_cohorts for levels in each.subgroups.values() for group in levels
        }
        self._rows: dict[Key, None] = {}
        self._of_few_readers = of_too_few_readers(results, ledger)
        for row in results.estimates if subgroups else ():
            if 0 < row.cases < self._least and row.key.group in subgroups and not self.holds_row(row):
                self._rows[row.key] = None
                self._enter(f"some of {row.key.rater} in {row.key.group}", row.cases)

    def _is_small(self, size: Size) -> bool:
        return size.patients < self._least

    def _check_the_rest_can_stand(self) -> None:
        results, small = self._results, [each.group for each in self._cohorts]
        needed = {
            "Every cohort": not self.kept_cohorts,
            "The cohort of target_mix": results.target_cohort in [each.name for each in small],
            "The tuning cohort": any(each.is_tuning for each in self._cohorts),
        }
        for which in (which for which, is_small in needed.items() if is_small):
            raise InputError(
                f"{which} has under {self._least} patients, so the report would describe single people. "
                "Change the cohorts or, if that may be published, lower min_patients.",
                option="min_patients",
            )

    def _leave_out(self, group: Group, size: Size) -> None:
        self._groups.add(group)
        self._enter(str(group), size.patients)

    def _enter(self, what: str, patients: int) -> None:
        why = f"Results of under {self._least} patients"
        self._ledger.leaves_out(f"{what} ({counted(patients, 'patient')})", why, {"min_patients": patients})

    def _find_in(self, cohort: Cohort) -> None:
        parts = (*cohort.subgroups.values(), cohort.doctors)
        for group, size in (each for levels in parts for each in levels.items()):
            if self._is_small(size):
                self._leave_out(group, size)
        for rater in cohort.raters:
            for group, size in {**self._small_subgroups(rater), **self._small_folds(rater)}.items():
                self._of_raters.add((rater.name, group))
                self._enter(f"{rater.name} in {group}", size.patients)
        for average, role in _AVERAGES.items():
            panel = [rater for rater in cohort.raters if rater.role == role]
            for group in {group for rater in panel for group in rater.subgroups}:
                if all(self._is_small(rater.subgroups[group]) for rater in panel if group in rater.subgroups):
                    self._of_raters.add((average, group))

    def _small_subgroups(self, rater: RaterFacts) -> dict[Group, Size]:
        """Those that are small only in the cases that this rater had."""
        own = rater.subgroups.items()
        return {group: size for group, size in own if self._is_small(size) and group not in self._groups}

    def _small_folds(self, rater: RaterFacts) -> dict[Group, Size]:
        """Overlapping folds are runs. A run of all the cases is no smaller a group than the study."""
        parts = {**rater.folds, **rater.runs}.items()
        return {
            group: size for group, size in parts if self._is_small(size) and size.cases < rater.size.cases
        }

    def holds(self, group: Group | None, *raters: str) -> bool:
        """Whether the group is too small, as a whole or in the cases of one of these raters."""
        if group is None or not (self._groups or self._of_raters):
            return False
        return (
            group in self._groups
            or Group(group.cohort) in self._groups
            or any((rater, group) in self._of_raters for rater in raters)
        )

    def holds_row(self, row: Estimate) -> bool:
        key, raters = row.key, (row.key.rater, row.key.versus)
        is_of_few = row.cases < self._least and key in self._rows
        if row.readers and key in self._of_few_readers:
            return True
        return is_of_few or self.holds(key.group, *raters) or self.holds(key.minus_group, *raters)

    def _without_tests_of_small_groups(self, results: FinishedResults) -> FinishedResults:
        """Blank each test that includes a withheld group, as it can if a report raises min_patients."""
        why = caveat(CaveatKind.UNDEFINED, "the test includes a group that is withheld")
        blanks = {
            row.key: Estimate(row.key, row.metric, caveats=(why,))
            for row in results.group_tests
            if any(self.holds(group, row.key.rater) for group in row.groups)
        }
        if not blanks:
            return results
        rows = (blanks.get(row.key, row) for row in results.estimates)
        return replace(results, estimates=Estimates(rows, results.metrics))

    def counted_in(self, results: FinishedResults) -> FinishedResults:
        """The results with a count of what is left out, and the size of the study without it."""
        results, findings = self._without_tests_of_small_groups(results), tuple(self._findings())
        if not self._cohorts:
            return replace(results, findings=(*results.findings, *findings))
        sizes, gone = (
            [each.entered for each in self.kept_cohorts],
            sum(each.entered.cases for each in self._cohorts),
        )
        classes = {name: sum(each.classes.get(name, 0) for each in sizes) for name in results.size.classes}
        size = Size(
            results.size.cases - gone,
            min(results.size.patients, sum(each.patients for each in sizes)),
            {name: count for name, count in classes.items() if count},
        )
        step = FlowStep(f"in a cohort of under {self._least} patients", size.cases, "cases", gone)
        reading = replace(results.reading, flow=(*results.reading.flow, step))
        return replace(results, findings=(*results.findings, *findings), size=size, reading=reading)

    def _findings(self) -> Iterator[Finding]:
        def numbers(sizes: Sequence[Size]) -> dict[str, float]:
            return {"groups": len(sizes), "cases": sum(each.cases for each in sizes)}

        if self._cohorts:
            sizes = numbers([each.entered for each in self._cohorts])
            yield Finding(FindingKind.WITHHELD_COHORTS, ALL_CASES, numbers=sizes)
        for group in dict.fromkeys(key.group.whole_cohort for key in self._of_few_readers):
            yield Finding(FindingKind.WITHHELD_READER_GROUPS, group)
        verdicts = {
            "claims": sum(self.holds_row(each.actual) for each in self._results.claims),
            "pass_marks": sum(self.holds_row(each.actual) for each in self._results.pass_marks),
        }
        if any(verdicts.values()):
            yield Finding(FindingKind.WITHHELD_VERDICTS, ALL_CASES, numbers=verdicts)
        for cohort in self.kept_cohorts:
            for column, levels in cohort.subgroups.items():
                if small := list(filter(self._is_small, levels.values())):
                    yield Finding(FindingKind.WITHHELD_SUBGROUPS, cohort.group, "", (column,), numbers(small))
            of_raters = [
                (rater.name, group) for rater in cohort.raters for group in self._small_subgroups(rater)
            ]
            of_raters += [
                (key.rater, key.group) for key in self._rows if key.group.whole_cohort == cohort.group
            ]
            folds = [(rater.name, group) for rater in cohort.raters for group in self._small_folds(rater)]
            for kind, pairs in (
                (FindingKind.WITHHELD_OF_RATERS, of_raters),
                (FindingKind.WITHHELD_FOLDS, folds),
            ):
                if pairs:
                    names, groups = (dict.fromkeys(each) for each in zip(*pairs, strict=True))
                    yield Finding(kind, cohort.group, names=tuple(names), numbers={"groups": len(groups)})

    def pooled(self, each: Characteristic) -> Characteristic:
        """A blank says nothing of a patient, so its count stays. A level that no cohort may show is gone."""
        alike = [
            other
            for other in self._results.characteristics
            if other.name == each.name and not self.holds(other.group)
        ]
        small = [
            level
            for level, size in each.patients.items()
            if 0 < size < self._least and level != MISSING_LEVEL
        ]
        for level in small:
            self._enter(str(Group(each.group.cohort, Level(each.name, level))), each.patients[level])
        shown = [
            level
            for level in each.levels
            if any(other.patients[level] >= (1 if level == MISSING_LEVEL else self._least) for other in alike)
        ]
        shares = [share for level in small if (share := each.levels[level])]
        each = replace(
            each,
            levels={level: None if level in small else each.levels[level] for level in shown},
            patients={},
            pooled=Share(sum(share.part for share in shares), shares[0].whole) if shares else None,
        )
        if each.quartiles is not None and 0 < each.measured < self._least:
            self._enter(
                "; ".join(filter(None, [str(each.group), f"quartiles of {each.name}"])), each.measured
            )
            return each.without_quartiles()
        return each
