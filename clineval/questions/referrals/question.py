"""Where doctors chose which cases got a diagnosis, would the model have chosen better?"""

from clineval.questions import Question, Section, Step
from clineval.questions.referrals.analysis import against_the_doctors
from clineval.questions.referrals.report import build_referrals_section
from clineval.questions.referrals.report_findings import about_referrals, of_referrals

QUESTION = Question(
    analyses={Step.ESTIMATE: [against_the_doctors]},
    views=["contraction"],
    sections=[
        Section(
            "referrals", build_referrals_section, exhibits=["referrals", "class-referrals", "referrals-curve"]
        )
    ],
    findings=[about_referrals],
    methods={"Referrals.": of_referrals},
)
