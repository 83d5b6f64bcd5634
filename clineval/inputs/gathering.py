# MOVED
from clineval.inputs.tables.reading import read_tables as gathered, read_side_file, read_side_table as side_table  # noqa
from clineval.validation import validated  # noqa
