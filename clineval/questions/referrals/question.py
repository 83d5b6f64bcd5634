"""Where doctors chose which cases got a diagnosis, would the model have chosen better?"""

from clineval.questions import Question, Section, Step
from clineval.questions.referrals import analysis, report

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.compare_with_doctors]},
    unguarded_views=["contraction"],
    sections=[
        Section(
            "referrals",
            report.build_referrals_section,
            exhibits=["referrals", "class-referrals", "referrals-curve"],
        )
    ],
    findings=[report.describe_referrals],
    methods={"Referrals.": report.describe_referral_methods},
)
