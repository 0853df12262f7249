"""Support vector regression with a radial kernel, on standard scores of both sides."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVR

from ..progress import Progress
from .learner import Learner, Model, Options, Range, Scaling

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Machine(Model):
    scaling: Scaling
    vectors: np.ndarray
    weights: np.ndarray  # this and the intercept are in the response's units
    intercept: float
    gamma: float
    progress: Progress

    def predict(self, x: np.ndarray) -> np.ndarray:
        parts = []
        for part in np.array_split(x, 1 + len(x) * len(self.vectors) // _CELLS_AT_ONCE):
            self.progress.check()
            distances = _squared_distances(self.scaling(part), self.vectors)
            parts.append(np.exp(-self.gamma * distances) @ self.weights)
        return np.concatenate(parts) + self.intercept

    def changes(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """One column is one term of each distance, so the others are not summed again."""
        x, donors, moved = self.scaling(x), self.scaling(donors), np.empty(x.shape[::-1])
        for row, distances in enumerate(_squared_distances(x, self.vectors)):
            self.progress.check()
            shift = (donors[row] - x[row]) * (donors[row] + x[row] - 2 * self.vectors)
            after = np.exp(-self.gamma * (distances[:, None] + shift))
            moved[:, row] = self.weights @ after - self.weights @ np.exp(-self.gamma * distances)
        return moved


class SupportVectorLearner(Learner):
    def space(self) -> dict[str, Range]:
        return {"cost": Range(0.03, 100.0), "gamma": Range(0.01, 10.0), "margin": Range(0.01, 1.0)}

    def defaults(self) -> dict[str, float]:
        return {"cost": 1.0, "gamma": 1.0, "margin": 0.1}  # gamma is divided by the columns

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Machine:
        scaling, mean, spread = Scaling.of(self.x[rows]), y[rows].mean(), y[rows].std() or 1
        x, gamma = scaling(self.x[rows]), options["gamma"] / self.x.shape[1]
        # One matrix product makes the kernel far sooner than libsvm does for many columns.
        machine = SVR(kernel="precomputed", C=options["cost"], epsilon=options["margin"])
        machine.fit(np.exp(-gamma * _squared_distances(x, x)), (y[rows] - mean) / spread)
        weights, intercept = spread * machine.dual_coef_[0], mean + spread * machine.intercept_[0]
        return Machine(scaling, x[machine.support_], weights, intercept, gamma, self.progress)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * first @ second.T, 0))
