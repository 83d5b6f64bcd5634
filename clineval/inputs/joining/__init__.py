"""Second, further tables are joined to the first: by a key, and with a column for each reader."""
