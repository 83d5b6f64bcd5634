"""What every other folder builds on: options, errors, labels, the coded cases, and templates."""
