"""Step 5: finished data, which the analyses make and the document lays out. It holds no case."""
