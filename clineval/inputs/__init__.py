"""Input: files, DataFrames and arrays are checked once, and become a `Study` of integer-coded `Cases`.

Start at `loading.load`. It runs these stages in turn:

1. `study_file` reads the options, if they are in a study file.
2. `tables/` and `joining/`, run by `tables/reading`, read the sources and join them into one table.
3. `layout/where` keeps the rows that are asked for.
4. `recognition/` fills in the options that were not stated, or asks the user through `asking`.
5. `layout/` follows the options, to one entry for each case.
6. `coding/` turns labels and scores into `Cases`.
7. `lock` reads earlier choices, and finds the tuning cohort.
8. `privacy` records where the study's text came from, for the gate.
9. `independence` checks, for a verdict, that the test is a fair one. It has `overlap` match the `records`.

All stages write to a `log`, keep to the `limits`, and know the conventional `names`. What they make is
declared in `study` and `core/cases`. `starter` runs them to write a first study file. `plain_arrays` is the
short way for `score`, whose arrays need only stage 6.
"""
