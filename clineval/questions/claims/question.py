"""Do these cases give the figures that were published? Its table stands in the section `judgements`."""

from clineval.questions import Question, Step
from clineval.questions.claims.analysis import claims
from clineval.questions.claims.report import describe_claims

QUESTION = Question(
    analyses={Step.CONCLUDE: [claims]},
    findings=[describe_claims],
)
