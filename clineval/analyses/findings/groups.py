"""Findings about cohorts and subgroups."""

from collections.abc import Iterator, Sequence

from clineval.analyses.findings.cohort import Cohort, in_each, level_pairs
from clineval.analyses.findings.phrases import (
    Finding,
    Phrase,
    clauses,
    counted,
    direction,
    finding,
    phrase,
    some,
    what,
    which_cohort,
    who,
)
from clineval.analyses.groups import NOT_COMPARABLE, patients_in_several
from clineval.analyses.results import Results
from clineval.inputs.coding.factors import MISSING_LEVEL

FEWEST_PATIENTS_IN_SUBGROUP = 30
_MOST_DIFFERENCES_TOLD = 3


def _cohort_differences(cohorts: Sequence[Cohort], column: str) -> Iterator[Phrase]:
    lead = cohorts[0]
    pairs = level_pairs(lead.results.study.cases, column)
    rows = [(pair, row) for pair, group in pairs.items() if (row := lead.headline(group=group))]
    rows.sort(key=lambda item: -abs(item[1].estimate))
    clear = [item for item in rows if direction(item[1])]
    if len(rows) > 1:
        yield phrase(
            "of {all} comparisons between cohorts, {clear} showed a clear difference",
            all=len(rows),
            clear=len(clear),
        )
    for (first, second), row in clear[:_MOST_DIFFERENCES_TOLD] or rows[:1]:
        verb = (
            f"was {direction(row)} in {{first}} than in"
            if direction(row)
            else "did not clearly differ between {first} and"
        )
        yield phrase(
            f"the {{what}} of {{who}} {verb} {{second}}: difference {{row:signed}}"
            + (", although they hold different classes" if NOT_COMPARABLE in row.note else ""),
            what=what(row),
            who=who(row.rater),
            first=which_cohort(first),
            second=which_cohort(second),
            row=row,
        )


def _share_of_mix(cohort: Cohort, target: Cohort) -> Phrase | None:
    own, reweighted = cohort.defined("accuracy"), cohort.defined("accuracy", view="target")
    other = target.defined("accuracy", cohort.lead)
    if not (own and reweighted and other) or own.estimate == other.estimate:
        return None
    gap, closed = other.estimate - own.estimate, reweighted.estimate - own.estimate
    amount = "none" if closed / gap <= 0 else "all" if closed / gap >= 1 else "{closed:points}"
    return phrase(
        "accuracy was {own:value}, and would be {reweighted:value} with the class mix of {target}, where it "
        f"was {{other:value}}: the mix alone accounts for {amount} of the gap",
        own=own,
        reweighted=reweighted,
        other=other,
        target=which_cohort(target.name),
        closed=abs(closed),
    )


def _subgroup_differences(cohort: Cohort) -> Phrase | None:
    clear = []
    for column in cohort.population.subgroups:
        for (first, second), group in level_pairs(cohort.cases, column, cohort.population.group).items():
            row = cohort.headline(group=group)
            if row and NOT_COMPARABLE in row.note:
                row = cohort.defined("accuracy", group=group)
            if row and direction(row):
                pattern = "{what} was " + direction(row) + " for {column} = {first} than for {second}"
                pattern += ": difference {row:signed}"
                clear.append(
                    phrase(pattern, what=what(row), column=column, first=first, second=second, row=row)
                )
    rest = len(clear) - _MOST_DIFFERENCES_TOLD
    told = clear[:_MOST_DIFFERENCES_TOLD] + [phrase("{rest} more", rest=rest)] * (rest > 0)
    return clauses(told)


def _unlike_subgroups(cohort: Cohort) -> Phrase | None:
    columns = [
        column
        for column, levels in cohort.population.subgroups.items()
        if len(
            {
                (each.cases.class_sizes > 0).tobytes()
                for level, each in levels.items()
                if level != MISSING_LEVEL
            }
        )
        > 1
    ]
    pattern = "the subgroups by {columns} hold different classes, so their macro averages are not comparable"
    return phrase(pattern, columns=columns) if columns else None


def _small_subgroups(cohort: Cohort) -> Phrase | None:
    small = [
        phrase("{column} = {level} ({size})", column=column, level=level, size=counted(size, "patient"))
        for column, levels in cohort.population.subgroups.items()
        for level, setting in levels.items()
        if (size := setting.cases.n_patients) < FEWEST_PATIENTS_IN_SUBGROUP
    ]
    verb = "is" if len(small) == 1 else "are"
    return phrase(f"{{small}} {verb} too small to tell", small=some(small, 4)) if small else None


def about_overlap(results: Results) -> list[Finding]:
    study = results.study
    shared = patients_in_several(study.cases, study.cohort) if study.cohort else 0
    sentence = phrase(
        "{patients} had cases in more than one cohort, so the cohorts are not independent tests",
        patients=counted(shared, "patient"),
    )
    return finding("Patients in several cohorts", 92, [sentence] if shared else [])


def about_groups(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    study = cohorts[0].results.study
    if study.cohort:
        sentences = list(_cohort_differences(cohorts, study.cohort))
        if isinstance(study.target_mix, str):
            target = next(cohort for cohort in cohorts if cohort.name == study.target_mix)
            sentences += in_each(cohorts, lambda cohort: _share_of_mix(cohort, target))
        yield from finding("Cohorts", 82, sentences)
    differences = in_each(cohorts, _subgroup_differences)
    caution = [phrase("these comparisons are not adjusted for their number")] if differences else []
    limits = in_each(cohorts, _unlike_subgroups) + in_each(cohorts, _small_subgroups)
    yield from finding("Subgroups", 70 if differences else 45, differences + caution + limits)
