"""What `evaluate` returns."""

import pandas as pd

from clineval.analyses import curves
from clineval.analyses.results import Results


class Result:
    def __init__(self, results: Results) -> None:
        self._results = results

    def tidy(self) -> pd.DataFrame:
        """Every number, one row each, at full precision."""
        names = dict(self._results.study.identities.readers)
        frame = self._results.estimates.frame()
        return frame.replace({"rater": names, "versus": names}) if names else frame

    def curve(self, kind: str) -> pd.DataFrame:
        setting = self._results.populations[0].main
        sample = setting.sample(setting.cases.raters[0], "probabilities")
        found = curves.calibration_curves(sample, setting.scheme.level)
        rows = [(setting.cases.classes[k], *p) for k, c in found.items() if c.smooth for p in zip(*c.smooth)]
        return pd.DataFrame(rows, columns=["label", "probability", "estimate", "conf_low", "conf_high"])
