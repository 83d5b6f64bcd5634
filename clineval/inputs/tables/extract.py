# MOVED
from clineval.inputs.tables.splitting import FIELD, compile_pattern as compiled, compose_column as composed, extract_fields as extracted, make_column_template as template_of  # noqa
