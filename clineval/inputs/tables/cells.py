# MOVED
from clineval.inputs.tables.splitting import unpack_mappings as by_class, is_later_choice, name_later_choice as later_choice  # noqa
