"""What most changes the reading of the results, as sentences with their numbers."""

import numpy as np

from clineval.analyses.findings.classes import about_calls
from clineval.analyses.findings.cohort import cohorts_of
from clineval.analyses.findings.groups import about_groups, about_overlap
from clineval.analyses.findings.phrases import Finding
from clineval.analyses.findings.probabilities import about_probabilities
from clineval.analyses.findings.raters import about_agreement_alone, about_raters
from clineval.analyses.findings.verdicts import about_input, about_verdicts
from clineval.analyses.results import Results

__all__ = ["Finding", "findings"]


def findings(results: Results) -> list[Finding]:
    """The weightiest first. Each covers all the classes, models and cohorts to which it applies."""
    cohorts = cohorts_of(results)
    topics = (about_calls, about_probabilities, about_raters, about_groups)
    found = [*about_verdicts(results), *about_overlap(results), *about_input(results)]
    with np.errstate(all="ignore"):
        for about in topics if results.has_reference else (about_agreement_alone,):
            found += about(cohorts)
    return sorted(found, key=lambda finding: -finding.weight)
