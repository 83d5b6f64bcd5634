"""Step 2: measures, as pure functions of the cases and a matrix of weights."""
