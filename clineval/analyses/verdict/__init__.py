"""Go, no go or not yet known: the pass marks, and the evidence that a go needs beside them."""
