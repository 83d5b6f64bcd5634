"""Do the raters agree with each other?"""

from clineval.questions import Question, Section, Step
from clineval.questions.agreement.analysis import agreement
from clineval.questions.agreement.report import (
    build_agreement_section,
    describe_agreement,
    describe_agreement_methods,
)

QUESTION = Question(
    analyses={Step.ESTIMATE: [agreement]},
    sections=[
        Section(
            "agreement",
            build_agreement_section,
            exhibits=["agreement", "pairwise-agreement", "agreement-map", "class-agreement"],
        )
    ],
    findings=[describe_agreement],
    methods={"Agreement.": describe_agreement_methods},
)
