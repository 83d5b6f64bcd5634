"""Step 4: the cases become finished results. `run` lists the analyses, and `context` gives their shape."""
