# MOVED
from clineval.engine.raters import add_majority_vote as with_majority, count_votes as votes_of  # noqa
