# MOVED
from clineval.inputs.layout.arrange import find_row_of_each_case as rows_by_case  # noqa
