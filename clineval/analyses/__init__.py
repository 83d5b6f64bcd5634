"""Step 4: one module for each question, each returning estimates, curves and findings as data."""
