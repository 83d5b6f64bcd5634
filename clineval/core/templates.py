# MOVED
from clineval.core.data_files import Checklist, ChecklistRow, Template, load_checklist, load_template  # noqa
from clineval.core.data_files import ChecklistCondition as Condition  # noqa
from clineval.core.data_files import list_bundled_checklists as bundled_checklists  # noqa
