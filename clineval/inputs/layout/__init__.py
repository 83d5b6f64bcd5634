"""Select rows and give each column its role, so that every column has one entry for each case.

This stage follows the options and guesses nothing. Start reading at `arrange.assign_roles`.

- `where.py` keeps the rows that meet the option `where`.
- `derived.py` makes the columns that an option describes, such as the bands of a number.
- `columns.py` holds the result, a `ColumnLayout`, and finds the columns of a rater's scores.
- `roles.py` looks up the columns of the cases and the models, and names the raters.
- `readers.py` looks up each reader's columns.
- `arrange.py` runs the look-ups, and matches the rows of a long table into cases and runs.
"""
