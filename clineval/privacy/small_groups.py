"""Take the results of too few patients, or too few readers, out of a study's results, and count them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clineval.core.cases import Cases
from clineval.core.errors import InputError
from clineval.core.labels import format_count
from clineval.engine.estimates import is_guarded
from clineval.privacy.partitions import SmallGroup, find_small_groups
from clineval.privacy.text_rules import Ledger
from clineval.questions import find_packages_behind
from clineval.questions.claims.results import Claim
from clineval.questions.participants.results import Characteristic
from clineval.questions.runs.results import FoldSpread
from clineval.questions.verdict.results import MissedMark, PassMark
from clineval.results.doubts import Finding, WithheldFinding
from clineval.results.estimates import CaveatKind, Estimate, Estimates, Key, make_caveat
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.keys import ALL_CASES, AVERAGE_AIDED, AVERAGE_READER, Group, Level, make_test_group
from clineval.results.metrics import MIN_READERS_IN_GROUP
from clineval.results.reading import FlowStep
from clineval.results.summaries import Share, Size

_AVERAGE_BY_ROLE = {"reader": AVERAGE_READER, "aided": AVERAGE_AIDED}
_EVERY_RATER = ""  # in place of a rater: the group has no results at all


class SmallGroups:
    """Knows which of a study's results are withheld. Making one enters them all in the ledger."""

    def __init__(self, results: FinishedResults, cases: Cases, ledger: Ledger) -> None:
        self._results = results
        self._ledger = ledger
        self._min_patients = results.options.min_patients
        self._small_cohorts = [
            cohort for cohort in results.cohorts if cohort.name and cohort.size.patients < self._min_patients
        ]
        self._kept_cohorts = [cohort for cohort in results.cohorts if cohort not in self._small_cohorts]
        self._check_needed_cohorts()

        self._groups = [
            SmallGroup(cohort.group, cohort.size.patients, cohort.size.patients)
            for cohort in self._small_cohorts
        ]
        self._uncounted: set[Group] = set()  # the levels of characteristics that may have no count
        for cohort in self._kept_cohorts:
            groups, uncounted = find_small_groups(results, cohort, cases)
            self._groups += groups
            for small in uncounted:
                self._uncounted.add(small.group)
                self._record(small, small.rater)

        self._withheld = {(small.rater, small.group) for small in self._groups}
        # With the others' results, a mean over readers would give away the one that is withheld.
        roles = {rater.name: rater.role for cohort in self._kept_cohorts for rater in cohort.raters}
        for small in self._groups:
            if average := _AVERAGE_BY_ROLE.get(roles.get(small.rater, "")):
                self._withheld.add((average, small.group))

        # Single rows may rest on too few patients or readers, although their group is large enough.
        rows_of_few_patients = self._find_rows_of_few_patients()
        self._groups += rows_of_few_patients.values()
        self._keys_of_few_readers = self._find_rows_of_few_readers()
        self._subset_keys = self._find_small_subsets()
        self._withheld_keys = {*rows_of_few_patients, *self._keys_of_few_readers, *self._subset_keys}
        for small in self._groups:
            self._record(small, small.rater)

    def _check_needed_cohorts(self) -> None:
        """Raise an `InputError` if a cohort without which the report cannot stand is too small."""
        if not self._kept_cohorts:
            subject = "Every cohort"
        elif any(cohort.name == self._results.target_cohort for cohort in self._small_cohorts):
            subject = "The cohort of target_mix"
        elif any(cohort.is_tuning for cohort in self._small_cohorts):
            subject = "The tuning cohort"
        else:
            return
        raise InputError(
            f"{subject} has under {self._min_patients} patients, so the report would describe single people. "
            "Change the cohorts or, if that may be published, lower min_patients.",
            option="min_patients",
        )

    def _record(self, small: SmallGroup, subject: str) -> None:
        """Enter a group in the ledger. `subject` says what is withheld in it, unless everything is."""
        reason = f"Results of under {self._min_patients} patients"
        if small.patients >= self._min_patients:
            reason = f"Results from which subtraction would give those of under {self._min_patients} patients"
        name = " in ".join(filter(None, [subject, str(small.group)]))
        text = f"{name} ({format_count(small.patients, 'patient')})"
        self._ledger.leave_out(text, reason, {"min_patients": small.protected_patients})

    def _find_rows_of_few_patients(self) -> dict[Key, SmallGroup]:
        """Find the rows that apply to few patients of a subgroup, and those that would give them away."""
        minimum = self._min_patients
        subgroups = {group for cohort in self._results.cohorts for group in _list_subgroups(cohort)}
        rows = [row for row in self._results.estimates if row.cases and row.key.group in subgroups]
        if all(row.n_patients >= minimum for row in rows):
            return {}
        withheld = {}
        for siblings in _group_across_levels(rows):
            shown = [
                row for row in siblings if not self.is_withheld(row.key.group, row.key.rater, row.key.versus)
            ]
            n_hidden = sum(row.n_patients for row in siblings) - sum(row.n_patients for row in shown)
            for row in sorted(shown, key=lambda row: row.n_patients):
                n_patients = row.n_patients
                if n_patients < minimum or 0 < n_hidden < minimum:
                    n_protected = n_patients if n_patients < minimum else n_hidden
                    withheld[row.key] = SmallGroup(row.key.group, n_patients, n_protected, row.key.rater)
                    n_hidden += n_patients
        return withheld

    def _find_small_subsets(self) -> list[Key]:
        """Find the rows on a question's own choice of cases that hold too few patients, or all but a few."""
        withheld = []
        for row in self._results.estimates:
            if not is_guarded(row.key, row.metric):
                continue
            if 0 < row.n_patients < self._min_patients:
                withheld.append(row.key)
                subject = f"{row.key.view or row.key.metric} of {row.key.rater}"
                self._record(SmallGroup(row.key.group, row.n_patients, row.n_patients), subject)
        return withheld

    def _find_rows_of_few_readers(self) -> list[Key]:
        """Find the rows of a group of one reader, and of the next smallest until nobody is left alone.

        Each reader's own results are published by number, so such a group would put a name to that number. It
        goes result by result, since only some of a group may have read with aid, or given a time.
        """
        reason = "Results of a group of readers that could show who one reader is"
        estimates = self._results.estimates
        rows = [row for row in estimates if row.readers and row.key.group.is_reader_group]
        withheld = []
        for siblings in _group_across_levels(rows):
            overall = estimates.get_related(siblings[0], group=siblings[0].key.group.whole_cohort)
            n_hidden = overall.readers - sum(row.readers for row in siblings) if overall else 0
            for row in sorted(siblings, key=lambda row: row.readers):
                name = row.key.group.name
                is_revealing = row.readers < MIN_READERS_IN_GROUP or 0 < n_hidden < MIN_READERS_IN_GROUP
                if not self._ledger.is_released(name) and is_revealing:
                    withheld.append(row.key)
                    n_hidden += row.readers
                    self._ledger.leave_out(name, reason, {"publish": name})
        return withheld

    def is_withheld(self, group: Group | None, *raters: str) -> bool:
        """Return whether a group's results are withheld, as a whole or for one of these raters."""
        if group is None or not self._withheld:
            return False
        if (_EVERY_RATER, group.whole_cohort) in self._withheld:
            return True
        return any((rater, group) in self._withheld for rater in (_EVERY_RATER, *raters))

    def is_row_withheld(self, row: Estimate) -> bool:
        """Return whether a row is withheld, or is a difference between groups of which one side is."""
        key = row.key
        raters = (key.rater, key.versus)
        if self.is_withheld(key.group, *raters) or self.is_withheld(key.minus_group, *raters):
            return True
        if not self._withheld_keys:
            return False
        if key.minus_group is None:
            return key in self._withheld_keys
        sides = [key._replace(group=group, minus_group=None) for group in (key.group, key.minus_group)]
        return not self._withheld_keys.isdisjoint([key, *sides])

    def is_miss_withheld(self, miss: MissedMark) -> bool:
        """Return whether a missed mark rests on too few patients, or is that of a withheld run."""
        row = miss.mark.actual
        run = Group(row.key.group.cohort, miss.run) if isinstance(miss.run, Level) else None
        return row.n_patients < self._min_patients or self.is_withheld(run, row.key.rater)

    def blank_summaries(self, results: FinishedResults) -> FinishedResults:
        """Return the results without any test or spread that includes a withheld group, and may reveal it."""
        if not self._withheld:
            return results
        with_small_runs = set()
        with_small_folds = set()
        for cohort in self._kept_cohorts:
            for rater in cohort.raters:
                if any(self.is_withheld(run, rater.name) for run in rater.runs):
                    with_small_runs.add((cohort.group, rater.name))
                if any(self.is_withheld(fold, rater.name) for fold in rater.folds):
                    with_small_folds.add((cohort.group, rater.name))
        caveat = make_caveat(CaveatKind.UNDEFINED, "the test includes a group that is withheld")

        def blank_row(row: Estimate) -> Estimate:
            if any(self.is_withheld(group, row.key.rater) for group in row.groups):
                return Estimate(row.key, row.metric, caveats=(caveat,))
            if row.spread and (row.key.group.whole_cohort, row.key.rater) in with_small_runs:
                return row._replace(spread=None)
            return row

        def is_revealing(output: object) -> bool:
            return isinstance(output, FoldSpread) and (output.key.group, output.key.rater) in with_small_folds

        outputs = tuple(output for output in results.outputs if not is_revealing(output))
        estimates = Estimates(map(blank_row, results.estimates), results.metrics)
        return replace(results, estimates=estimates, outputs=outputs)

    def drop_subset_counts(self, results: FinishedResults) -> FinishedResults:
        """Return the results without the findings and own results of a question with a withheld subset."""
        if not self._subset_keys:
            return results
        views = {view for key in self._subset_keys for view in (key.view, key.minus_view or key.view)}
        packages = tuple(f"{package}." for view in views for package in find_packages_behind(view))

        def is_kept(value: object) -> bool:
            return not type(value).__module__.startswith(packages)

        findings = tuple(finding for finding in results.findings if is_kept(finding.kind))
        return replace(results, findings=findings, outputs=tuple(filter(is_kept, results.outputs)))

    def count_withheld(self, results: FinishedResults) -> FinishedResults:
        """Return the results with findings that count what is left out, and the study's size without it."""
        results = replace(results, findings=(*results.findings, *self._make_findings()))
        if not self._small_cohorts:
            return results
        sizes = [cohort.entered for cohort in self._kept_cohorts]
        classes = {name: sum(size.classes.get(name, 0) for size in sizes) for name in results.size.classes}
        kept = Size(
            sum(size.cases for size in sizes),
            min(results.size.patients, sum(size.patients for size in sizes)),
            {name: count for name, count in classes.items() if count},
        )
        n_excluded = results.size.cases - kept.cases
        step = FlowStep(
            f"in a cohort of under {self._min_patients} patients", kept.cases, "cases", n_excluded
        )
        reading = replace(results.reading, flow=(*results.reading.flow, step))
        return replace(results, size=kept, reading=reading)

    def _make_findings(self) -> Iterator[Finding]:
        if self._small_cohorts:
            n_cases = sum(cohort.entered.cases for cohort in self._small_cohorts)
            numbers = {"groups": len(self._small_cohorts), "cases": n_cases}
            yield Finding(WithheldFinding.WITHHELD_COHORTS, ALL_CASES, numbers=numbers)
        for group in dict.fromkeys(key.group.whole_cohort for key in self._keys_of_few_readers):
            yield Finding(WithheldFinding.WITHHELD_READER_GROUPS, group)
        if self._subset_keys:
            yield Finding(
                WithheldFinding.WITHHELD_SUBSETS, ALL_CASES, numbers={"rows": len(self._subset_keys)}
            )
        numbers = {
            "claims": sum(self.is_row_withheld(claim.actual) for claim in self._results.get_outputs(Claim)),
            "pass_marks": sum(
                self.is_row_withheld(mark.actual) for mark in self._results.get_outputs(PassMark)
            ),
        }
        if any(numbers.values()):
            yield Finding(WithheldFinding.WITHHELD_VERDICTS, ALL_CASES, numbers=numbers)
        for cohort in self._kept_cohorts:
            yield from self._count_withheld_subgroups(cohort)
            yield from self._count_withheld_by_rater(cohort)

    def _count_withheld_subgroups(self, cohort: Cohort) -> Iterator[Finding]:
        for column, levels in cohort.subgroups.items():
            if sizes := [size for group, size in levels.items() if self.is_withheld(group)]:
                numbers = {"groups": len(sizes), "cases": sum(size.cases for size in sizes)}
                numbers["largest"] = max(size.patients for size in sizes)
                yield Finding(WithheldFinding.WITHHELD_SUBGROUPS, cohort.group, "", (column,), numbers)

    def _count_withheld_by_rater(self, cohort: Cohort) -> Iterator[Finding]:
        """Count the subgroups, and then the folds and runs, that are withheld for some raters alone."""
        subgroups = set(_list_subgroups(cohort))
        groups = [
            small
            for small in self._groups
            if small.rater and small.group.subgroup and small.group.whole_cohort == cohort.group
        ]
        groups_by_kind = {
            WithheldFinding.WITHHELD_OF_RATERS: [small for small in groups if small.group in subgroups],
            WithheldFinding.WITHHELD_FOLDS: [small for small in groups if small.group not in subgroups],
        }
        for kind, withheld in groups_by_kind.items():
            if withheld:
                names = tuple(dict.fromkeys(small.rater for small in withheld))
                numbers = {"groups": len({small.group for small in withheld})}
                numbers["largest"] = max(small.patients for small in withheld)
                yield Finding(kind, cohort.group, names=names, numbers=numbers)

    def pool_levels(self, characteristic: Characteristic) -> Characteristic:
        """Return a characteristic with its withheld levels counted together.

        A level that no cohort may show is left out, and so are the quartiles of too few patients.
        """

        def is_shown(group: Group, level: str) -> bool:
            return Group(group.cohort, Level(characteristic.name, level)) not in self._uncounted

        in_each_cohort = [
            other
            for other in self._results.get_outputs(Characteristic)
            if other.name == characteristic.name and not self.is_withheld(other.group)
        ]
        group = characteristic.group
        levels = {
            level: share if is_shown(group, level) else None
            for level, share in characteristic.levels.items()
            if any(other.patients[level] and is_shown(other.group, level) for other in in_each_cohort)
        }
        shares = [
            share for level, share in characteristic.levels.items() if share and not is_shown(group, level)
        ]
        pooled = Share(sum(share.part for share in shares), shares[0].whole) if shares else None
        result = replace(characteristic, levels=levels, patients={}, pooled=pooled)
        if result.quartiles is not None and 0 < result.measured < self._min_patients:
            self._record(SmallGroup(group, result.measured, result.measured), f"quartiles of {result.name}")
            return result.without_quartiles()
        return result


def _list_subgroups(cohort: Cohort) -> list[Group]:
    return [group for levels in cohort.subgroups.values() for group in levels]


def _group_across_levels(rows: Iterable[Estimate]) -> list[list[Estimate]]:
    """Gather the rows that are one result in the different levels of one column."""
    rows_by_result: dict[Key, list[Estimate]] = {}
    for row in rows:
        cohort, level = row.key.group
        if level and not row.key.minus_group:
            result = row.key._replace(group=make_test_group(level.column, cohort))
            rows_by_result.setdefault(result, []).append(row)
    return list(rows_by_result.values())
