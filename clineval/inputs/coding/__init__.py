"""Last, labels and scores become integer-coded cases."""
