"""The kinds of finding about the referring doctors."""

from clineval.results.doubts import FindingKind, Informs


class ReferralFinding(FindingKind):
    """A finding about the referring doctors. Each comment lists its names, then its numbers."""

    UNLIKE_DOCTORS = Informs.NOTE  # their cases do not look as if they came at random; p
    NO_DOCTORS_TO_COMPARE = Informs.NOTE  # least
    NO_REFERRALS = Informs.NOTE  # by any doctor who saw enough patients; least
