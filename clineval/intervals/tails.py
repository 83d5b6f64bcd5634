"""Quantiles of replicates that arrive in chunks, keeping little more than the tail that is needed."""

import numpy as np

from clineval.core.cases import Floats, Ints

# Pruning waits until this many values have piled up.
ROOM = 50_000


class Tail:
    """The lowest values of each row. Single precision is far finer than the resampling error of a limit."""

    def __init__(self, probability: float, replicates: int) -> None:
        self._probability = probability
        self._needed = int(probability * replicates) + 2
        self._pieces: list[np.ndarray] = []
        self.defined: Ints | int = 0  # replicates in which the value exists, for each row

    def add(self, values: Floats, sign: int = 1) -> None:
        piece = np.negative(values, dtype=np.float32) if sign < 0 else values.astype(np.float32, copy=False)
        self.defined += piece.shape[1] - (np.isnan(piece).sum(axis=1) if np.isnan(piece.min()) else 0)
        self._pieces.append(piece)
        width = sum(piece.shape[1] for piece in self._pieces)
        if width > 8 * self._needed and width * len(piece) > ROOM:
            self._prune()

    def _prune(self) -> None:
        values = np.concatenate(self._pieces, axis=1)
        if values.shape[1] > self._needed:
            values.partition(self._needed - 1, axis=1)
        self._pieces = [values[:, : self._needed].copy()]

    def quantile(self) -> Floats:
        """Linear interpolation, as R's and NumPy's default; undefined replicates are left out."""
        self._prune()
        values = np.sort(self._pieces[0], axis=1).astype(float)
        position = self._probability * np.maximum(np.asarray(self.defined) - 1, 0)
        rows, below = np.arange(len(values)), position.astype(int)
        lower, upper = values[rows, below], values[rows, np.ceil(position).astype(int)]
        return np.where(
            np.isinf(lower) | np.isinf(upper), lower, lower + (position - below) * (upper - lower)
        )
