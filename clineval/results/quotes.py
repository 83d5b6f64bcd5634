# MOVED
from clineval.results.wording import mark_number, quote, quote_list as quotes, render_wording  # noqa
