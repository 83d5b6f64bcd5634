"""The kinds of finding about cohorts and subgroups."""

from clineval.results.doubts import FindingKind, Informs


class GroupFinding(FindingKind):
    """A finding about cohorts and subgroups. Each comment lists its names, then its numbers."""

    SHARED_PATIENTS = Informs.NOTE  # patients
    SMALL_SUBGROUP = Informs.NOTE  # patients
