# MOVED
from clineval.results.doubts import Finding, FindingKind, WithheldFinding  # noqa
