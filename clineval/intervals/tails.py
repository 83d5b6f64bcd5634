"""Quantiles of replicates that arrive in chunks, keeping little more than the tail that is needed."""

import numpy as np

from clineval.inputs.cases import Floats


class LowerTail:
    def __init__(self, probability: float, replicates: int) -> None:
        self._probability = probability
        self._needed = int(probability * replicates) + 2
        self._pieces: list[Floats] = []
        self.defined: Floats | int = 0  # replicates in which the value exists, for each row
        self.not_above_zero: Floats | int = 0

    def add(self, values: Floats) -> None:
        self.defined += values.shape[1] - np.count_nonzero(np.isnan(values), axis=1)
        self.not_above_zero += np.count_nonzero(values <= 0, axis=1)
        self._pieces.append(values)
        if sum(piece.shape[1] for piece in self._pieces) > 8 * self._needed:
            self._prune()

    def _prune(self) -> None:
        values = np.concatenate(self._pieces, axis=1)
        if values.shape[1] > self._needed:
            values.partition(self._needed - 1, axis=1)
        self._pieces = [values[:, : self._needed].copy()]

    def quantile(self) -> Floats:
        """Linear interpolation, as R's and NumPy's default; undefined replicates are left out."""
        self._prune()
        values = np.sort(self._pieces[0], axis=1)
        position = self._probability * np.maximum(np.asarray(self.defined) - 1, 0)
        rows, below = np.arange(len(values)), position.astype(int)
        lower, upper = values[rows, below], values[rows, np.ceil(position).astype(int)]
        return np.where(
            np.isinf(lower) | np.isinf(upper), lower, lower + (position - below) * (upper - lower)
        )
