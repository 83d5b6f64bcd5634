# MOVED
from clineval.results.summaries import Band, CalibrationCurve, Curve, Curves, Histograms, Points  # noqa
