# MOVED
from clineval.questions.readers.analysis import RaterPair as Pair, list_aided_pairs as aided_pairs, get_panels as panels  # noqa
