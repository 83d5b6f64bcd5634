"""Read a study's files, DataFrames and arrays into one `Table` of named `Column`s.

Start at `reading.read_tables`, which runs these steps in order:

1. `files.find_files` turns a path, a folder or a glob into a list of files.
2. `files.read_file` turns one file into a `Table`, with the reader for its ending:

   - `text` for CSV, TSV and JSON;
   - `workbooks` for Excel and OpenDocument;
   - `binary` for Parquet, Feather, SPSS, Stata and NumPy.

   A CSV file or a sheet is first a grid of text. `grid` finds its header, and sets aside the notes and
   totals around its cases. A DataFrame needs only `Table.from_frame`.
3. `stacking` puts several files of one layout under one another.
4. `arrays` adds the arrays that were passed as options, such as `truth=y`.
5. `splitting` makes several columns of one: of vectors in its cells, or by a pattern of `extract`.
6. `codes` attaches the labels that numbers stand for.

`clineval.inputs.joining` then joins the tables. A confusion matrix stops after step 4, and `matrix` turns it
into counted rows.

The types are in `table` and `column`, and `cell_values` converts their cells to text and numbers.
"""
