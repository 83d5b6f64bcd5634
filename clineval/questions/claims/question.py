"""Do these cases give the figures that were published? Its table stands in the section `judgements`."""

from clineval.questions import Question, Step
from clineval.questions.claims import analysis, report

QUESTION = Question(analyses={Step.CONCLUDE: [analysis.check_claims]}, findings=[report.describe_claims])
