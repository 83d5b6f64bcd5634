"""Findings about cohorts and subgroups."""

from collections.abc import Iterator

from clineval.document.findings.statement import Statement, followed_by, found, in_each
from clineval.document.phrases import Phrase, clauses, counted, phrase, some, what, which_cohort, who
from clineval.document.report import Report, Subject
from clineval.results.caveats import CaveatKind
from clineval.results.findings import FindingKind

_MOST_DIFFERENCES_TOLD = 3


def _cohort_differences(lead: Subject) -> Iterator[Phrase]:
    rows = [
        (row, first, second)
        for first, second in lead.results.compared_groups
        if not first.subgroup and (row := lead.headline(group=first, minus_group=second))
    ]
    rows.sort(key=lambda each: -abs(each[0].estimate))
    clear = [each for each in rows if each[0].direction]
    if len(rows) > 1:
        yield phrase(
            "of {all} comparisons between cohorts, {clear} showed a clear difference",
            all=len(rows),
            clear=len(clear),
        )
    for row, first, second in clear[:_MOST_DIFFERENCES_TOLD] or rows[:1]:
        pattern = "the {what} of {who} did not clearly differ between {first} and {second}: difference {row}"
        if row.direction:
            pattern = "the {what} of {who} was {direction} in {first} than in {second}: difference {row}"
        if row.caveat(CaveatKind.UNLIKE_CLASSES):
            pattern += ", although they hold different classes"
        yield phrase(
            pattern,
            what=what(row),
            who=who(lead.rater),
            direction=row.direction,
            first=which_cohort(first.name),
            second=which_cohort(second.name),
            row=row,
        )


def _share_of_mix(lead: Subject) -> Phrase | None:
    amounts = {
        FindingKind.MIX_EXPLAINS_NONE: "none",
        FindingKind.MIX_EXPLAINS_PART: "{part:points}",
        FindingKind.MIX_EXPLAINS_ALL: "all",
    }
    for amount, each in ((words, each) for kind, words in amounts.items() for each in found(lead, kind)):
        target = next(cohort for cohort in lead.results.cohorts if cohort.name == lead.results.target_cohort)
        own, reweighted = lead.get("accuracy"), lead.get("accuracy", view="target")
        other = lead.get("accuracy", group=target.group)
        assert own and reweighted and other
        return phrase(
            "accuracy was {own:value}, and would be {reweighted:value} with the class mix of {target}, where "
            f"it was {{other:value}}: the mix alone accounts for {amount} of the gap",
            own=own,
            reweighted=reweighted,
            other=other,
            target=which_cohort(target.name),
            **each.numbers,
        )
    return None


def _lacks_target_classes(lead: Subject) -> Phrase | None:
    pattern = "there is no case of {names}, so there are no results under the target mix"
    return clauses(
        [phrase(pattern, names=some(each.names)) for each in found(lead, FindingKind.LACKS_TARGET_CLASSES)]
    )


def _subgroup_differences(lead: Subject) -> Phrase | None:
    clear = []
    for first, second in lead.results.compared_groups:
        if not first.subgroup or first.whole_cohort != lead.cohort.group:
            continue
        row = lead.headline(group=first, minus_group=second)
        if row and row.caveat(CaveatKind.UNLIKE_CLASSES):
            row = lead.defined("accuracy", group=first, minus_group=second)
        if row and row.direction:
            clear.append(
                phrase(
                    "{what} was {direction} for {column} = {first} than for {second}: difference {row}",
                    what=what(row),
                    direction=row.direction,
                    column=first.subgroup.column,
                    first=first.name,
                    second=second.name,
                    row=row,
                )
            )
    told, rest = clear[:_MOST_DIFFERENCES_TOLD], clear[_MOST_DIFFERENCES_TOLD:]
    return clauses([*told, phrase("{count} more", count=len(rest))] if rest else told)


def _unlike_subgroups(lead: Subject) -> Phrase | None:
    columns = [name for each in found(lead, FindingKind.UNLIKE_SUBGROUPS) for name in each.names]
    pattern = "the subgroups by {columns} hold different classes, so their macro averages are not comparable"
    return phrase(pattern, columns=columns) if columns else None


def _small_subgroups(lead: Subject) -> Phrase | None:
    small = [
        phrase(
            "{column} = {level} ({size})",
            column=level.column,
            level=level.value,
            size=counted(each.numbers["patients"], "patient"),
        )
        for each in found(lead, FindingKind.SMALL_SUBGROUP)
        if (level := each.group.subgroup)
    ]
    verb = "is" if len(small) == 1 else "are"
    return phrase("{small} {verb} too small to tell", small=some(small, 4), verb=verb) if small else None


def about_groups(report: Report) -> Iterator[Statement]:
    overlap = [
        phrase(
            "{patients} had cases in more than one cohort, so the cohorts are not independent tests",
            patients=counted(each.numbers["patients"], "patient"),
        )
        for each in report.results.found(FindingKind.SHARED_PATIENTS)
    ]
    yield Statement("Patients in several cohorts", 92, overlap)
    between = _cohort_differences(report.subject(report.cohorts[0]))
    yield Statement("Cohorts", 82, [*between, *in_each(report, _share_of_mix)])
    yield Statement("Target mix", 62, in_each(report, _lacks_target_classes))
    caution = "these comparisons are not adjusted for their number"
    differences = followed_by(in_each(report, _subgroup_differences), caution)
    limits = in_each(report, _unlike_subgroups) + in_each(report, _small_subgroups)
    yield Statement("Subgroups", 70 if differences else 45, differences + limits)
