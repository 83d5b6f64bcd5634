"""Step 2: measures, as pure functions of the cases and a matrix of weights."""

# Measures are shown in the order of their declaration, which must not depend on what is imported first.
from clineval.measures import catalogue  # noqa: F401
