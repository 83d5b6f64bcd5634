"""Step 3: the resampler, and estimates with their intervals."""
