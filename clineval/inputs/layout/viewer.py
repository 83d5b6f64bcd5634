# MOVED
from clineval.inputs.layout.derived import build_viewer_column as viewer_column  # noqa
