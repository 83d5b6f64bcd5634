# MOVED
from clineval.inputs.tables.files import BOOK_AND_SHEET, MAX_FILES, find_files as files_of, split_off_sheet as with_sheet  # noqa
from clineval.inputs.tables.stacking import SOURCE_FILE  # noqa
