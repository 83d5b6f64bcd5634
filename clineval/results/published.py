# MOVED
from clineval.results.finished import PLACEHOLDER, PRIVATE_OPTION, RARE_CLASSES, UNDECLARED_RATERS  # noqa
from clineval.results.finished import Disclosure, PublishedResults, Withheld  # noqa
from clineval.results.finished import is_fully_published as is_known  # noqa
