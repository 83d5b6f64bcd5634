"""The engine, which runs the analyses of every question on a study's cases and gathers their results.

An analysis is a function that takes a `Context`. It picks a `CaseSet` from a cohort and yields a `Request`
for each number that it wants. The engine then adds the interval, the counts and the caveats:

    def request_accuracy(context: Context) -> Iterator[Request]:
        for cohort in context.scored_cohorts:
            for sample in cohort.main.get_samples(cohort.featured_models):
                yield cohort.main.request_one(find_measure("accuracy"), sample)

To write a question, read the first three files.

| File | Holds |
|---|---|
| `context.py` | `Context`: what an analysis is given, and what it may yield |
| `cohorts.py` | `CohortCases`: one cohort, with a case set for each of its views and subgroups |
| `case_set.py` | `CaseSet`: one group's cases in one view. `Request`: an estimate that is wanted of them |
| `requests.py` | Requests that several questions make, such as every measure of a rater, or a difference |
| `raters.py` | Which cases a rater can be measured on; a model's runs and folds; the readers' vote |
| `estimates.py` | How requests become rows of the results, and the adjustment for multiplicity |
| `targets.py` | The keys of claims, pass marks and aims, and the rows that they point at |
| `run.py` | `analyse`, which runs it all and returns the `FinishedResults` |
| `single.py` | One row without the questions, for `score` and `compare` |
| `replicates.py` | The replicates behind a row, drawn again |

The engine imports no question's files. It knows them through their declarations alone.
"""
