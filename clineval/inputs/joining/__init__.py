"""Join further tables to the first: by a key, and with a column for each reader.

- `join`: `join_tables`, which runs it all, and the naming of columns after their files.
- `keys`: the columns on which two tables are joined, and the matching of their identifiers.
- `reads`: a table of reads, or the export of a form, gets a row for each case and a column for each reader.

The rules for what a column holds, such as an identifier or a reader's aid, are those of `recognition`.
"""
