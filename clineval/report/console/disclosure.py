# MOVED
from clineval.report.console.author import build_disclosure as disclosure_blocks  # noqa
