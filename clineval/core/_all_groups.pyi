# Written by docs/update.py.
# ruff: noqa: I001
# fmt: off
from clineval.core.general_options import ColumnOptions
from clineval.core.general_options import FileOptions
from clineval.core.general_options import ClassLabelOptions
from clineval.core.general_options import RaterOptions
from clineval.core.general_options import StatisticsOptions
from clineval.core.general_options import ReportOptions
from clineval.core.general_options import PrivacyOptions
from clineval.questions.readers.options import ReaderOptions
from clineval.questions.groups.options import GroupOptions
from clineval.questions.participants.options import ParticipantOptions
from clineval.questions.target_mix.options import TargetMixOptions
from clineval.questions.recalibration.options import RecalibrationOptions
from clineval.questions.utility.options import UtilityOptions
from clineval.questions.claims.options import ClaimOptions
from clineval.questions.referrals.options import ReferralOptions
from clineval.questions.choices.options import ChoiceOptions
from clineval.questions.verdict.options import VerdictOptions
from clineval.questions.checklist.options import ChecklistOptions

class AllGroups(
    ColumnOptions,
    FileOptions,
    ClassLabelOptions,
    RaterOptions,
    ReaderOptions,
    GroupOptions,
    ParticipantOptions,
    TargetMixOptions,
    RecalibrationOptions,
    UtilityOptions,
    ClaimOptions,
    ReferralOptions,
    ChoiceOptions,
    StatisticsOptions,
    ReportOptions,
    VerdictOptions,
    ChecklistOptions,
    PrivacyOptions,
): ...
