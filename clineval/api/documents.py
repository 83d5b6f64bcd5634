# MOVED
from clineval.api.publish import APPENDIX_PDF  # noqa
