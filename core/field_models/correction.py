"""Bias correction by matching the distribution of the predictions to that of the observations."""

from dataclasses import dataclass

import numpy as np

_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Correction:
    quantiles: np.ndarray  # of the predictions
    shifts: np.ndarray

    @classmethod
    def learn(cls, observed: np.ndarray, predicted: np.ndarray) -> "Correction":
        quantiles = np.quantile(predicted, _LEVELS)
        shifts = np.quantile(observed, _LEVELS) - quantiles
        distinct, which = np.unique(quantiles, return_inverse=True)  # ties share their mean shift
        return cls(distinct, np.bincount(which, shifts) / np.bincount(which))

    def __call__(self, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(predicted + np.interp(predicted, self.quantiles, self.shifts))
