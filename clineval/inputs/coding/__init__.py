"""Turn the columns of a study into integer-coded `Cases`. Start reading at `build.code_cases`.

- `build.py` runs the steps in order.
- `label_resolver.py` reads labels, and applies the options `rename`, `unknown` and `abstain`.
- `classes.py` names and orders the classes, and checks that truth, calls and codes fit together.
- `grouping.py` codes patients, cohorts, subgroups and doctors, and groups rows into units.
- `scores.py` reads and checks scores, and turns them into probabilities of the classes.
- `raters.py` builds each rater's calls and differential, and the ensemble of a model's runs.
- `readers.py` adds the readers' confidence, times and groups.

Then, on the finished cases:

- `label_checks.py` asks about labels that may be no class, and classes that seem to be swapped.
- `hierarchy.py` puts the classes into families.
- `class_options.py` matches class mixes and costs to the classes.
"""
