"""What the templates need to print the report's blocks."""

from typing import Any

from clineval.app.reach import file_name
from clineval.labels import counted
from clineval.report.blocks import Subhead
from clineval.writers.cells import spanners, text_rows
from clineval.writers.html import image_source

FOR_TEMPLATES: dict[str, Any] = {
    "kind_of": lambda block: type(block).__name__,
    "is_subhead": lambda row: isinstance(row, Subhead),
    "text_rows": lambda table: text_rows(table, {}),
    "spanners": spanners,
    "image_source": image_source,
    "file_name": file_name,
    "counted": counted,
}
