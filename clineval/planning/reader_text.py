"""The plan of a reader study as blocks."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil, sqrt

from clineval.planning.power import CAUTION, MOST_PATIENTS, Aim, Size, between_readers, cautious
from clineval.planning.reader_pilot import PilotDifference
from clineval.report.blocks import Block, Column, Heading, Listing, Paragraph, Table
from clineval.report.phrases import in_sentence
from clineval.results.keys import AVERAGE_AIDED, LONE_MODEL
from clineval.results.methods import FEW_CASES


def cases_each(size: Size) -> int | None:
    """That a reader reads, in each condition."""
    pilot = size.pilot
    return size.patients and ceil(round(size.patients * pilot.cases / pilot.patients * pilot.share_read, 6))


def _subject(pilot: PilotDifference) -> str:
    if pilot.rater == AVERAGE_AIDED:
        return "Readers with aid minus without"
    return f"{'The model' if pilot.rater == LONE_MODEL else pilot.rater} minus the average reader"


def _of_pilot(pilot: PilotDifference) -> str:
    read = f", of which each read {pilot.share_read:.0%}" if pilot.share_read < 1 else ""
    plain, wary = (sqrt(between_readers(each)) for each in (pilot, cautious(pilot)))
    return (
        f"The pilot has {pilot.readers} readers and {pilot.cases:,} cases from {pilot.patients:,} patients"
        f"{read}. Its difference is {pilot.estimate:.3f}. The standard deviation between readers' true "
        f"differences is estimated as {plain:.3f}, and cautiously as {wary:.3f}."
    )


def _cells(size: Size, is_given: bool) -> list[str]:
    if is_given:
        return [f"{size.power:.2f}"]
    return [f"{size.patients:,}", f"{cases_each(size):,}"] if size.patients else ["-", "-"]


def _table(sizes: Sequence[Size], patients: int | None) -> Table:
    titles = ["Power"] if patients else ["Patients", "Cases for each reader"]
    columns = [Column(title, spanner=kind) for kind in ("As in the pilot", "Cautious") for title in titles]
    rows = [
        [str(readers), *(cell for size in both for cell in _cells(size, bool(patients)))]
        for readers, both in groupby(sizes, key=lambda size: size.readers)
    ]
    unreached = f"-: with so few readers, no study of up to {MOST_PATIENTS:,} patients is enough."
    return Table(
        "readers-needed",
        f"Power with {patients:,} patients" if patients else "Patients needed",
        [Column("Readers"), *columns],
        rows,
        footnote="" if all(each.patients for each in sizes) else unreached,
        numbered=False,
    )


def _aim(aim: Aim, patients: int | None) -> str:
    claim = f"non-inferiority at a margin of {aim.margin:g}" if aim.margin else "superiority"
    wanted = "The power to show" if patients else f"For a power of {aim.power:.0%} to show"
    return (
        f"{wanted} {claim}, if the true difference is {aim.difference:g}. That is shown when the lower limit "
        f"of the {aim.level * 100:g}% interval is above {0 - aim.margin:g}."
    )


def _assumptions(pilots: Sequence[PilotDifference]) -> Iterator[str]:
    yield (
        "The study is like the pilot in its class mix, its readers, its cases for each patient and the share "
        "of the cases that a reader reads. The method is that of Hillis, Obuchowski and Berbaum (Acad Radiol "
        "2011)."
    )
    yield (
        "A few readers tell little of how much readers differ. The cautious plan takes the upper "
        f"{CAUTION:.0%} confidence limit of their spread, and is the one to follow if you can."
    )
    if 0 < (rarest := min(each.rarest_class for each in pilots)) < FEW_CASES:
        yield (
            f"The pilot's rarest class has only {rarest} of its patients, and weighs as much as any in this "
            "measure. The plan is rough, and is more likely too small than too large."
        )


def reader_plan_blocks(
    sizes: Sequence[Size], aim: Aim, patients: int | None, notes: Sequence[str]
) -> Iterator[Block]:
    yield Heading("Size of a Reader Study")
    yield Paragraph(_aim(aim, patients))
    by_pilot = {pilot: list(own) for pilot, own in groupby(sizes, key=lambda size: size.pilot)}
    for pilot, own in by_pilot.items():
        yield Heading(f"{_subject(pilot)}, in {in_sentence(pilot.metric)}", level=2)
        yield Paragraph(_of_pilot(pilot))
        yield _table(own, patients)
    yield Heading("Assumptions", level=2)
    yield Listing([*notes, *_assumptions(list(by_pilot))], kind="small")
