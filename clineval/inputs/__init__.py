"""Step 1: files, tables and arrays become one checked `Study`."""
