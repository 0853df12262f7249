"""Plain and ridge regression, on standard scores."""

from dataclasses import dataclass

import numpy as np

from .learner import Learner, Model, Options, Range, Scaling

_PENALTIES = np.logspace(-3, 6, 19)


@dataclass(frozen=True)
class Line(Model):
    intercept: float
    slopes: np.ndarray  # in the columns' own units

    @classmethod
    def unscaled(cls, scaling: Scaling, mean: float, weights: np.ndarray) -> "Line":
        slopes = weights * scaling.factor
        return cls(float(mean - scaling.mean @ slopes), slopes)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.intercept + x @ self.slopes)

    def changes(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return np.asarray((donors - x) * self.slopes).T


class LinearLearner(Learner):
    """Where the rows cannot settle every slope, it takes the smallest that fit."""

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Line:
        scaling, mean = Scaling.of(x := self.x[rows]), y[rows].mean()
        return Line.unscaled(scaling, mean, np.linalg.lstsq(scaling(x), y[rows] - mean, 1e-10)[0])

    def each_left_out(self, y: np.ndarray, seed: int) -> np.ndarray:
        """A row's left-out error is its residual over 1 - its leverage."""
        vectors, sizes, _ = np.linalg.svd(Scaling.of(self.x)(self.x), full_matrices=False)
        vectors = vectors[:, sizes > 1e-10 * sizes[0]]
        spare = 1 - 1 / len(y) - np.square(vectors).sum(axis=1)
        residuals = y - y.mean() - vectors @ (vectors.T @ (y - y.mean()))
        predicted = y - residuals / np.maximum(spare, 1e-6)
        for row in np.flatnonzero(spare < 1e-6):  # it alone settles a slope
            self.progress.check()
            others = np.delete(np.arange(len(y)), row)
            predicted[row] = self.fit(y, others, {}, seed).predict(self.x[row])
        return np.asarray(predicted)


class RidgeLearner(Learner):
    """Untuned, it takes the penalty with the least leave-one-out error among its training rows."""

    def space(self) -> dict[str, Range]:
        return {"penalty": Range(1e-3, 1e6)}

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Line:
        from sklearn.linear_model import RidgeCV

        scaling = Scaling.of(self.x[rows])
        # Copies become weights, or a left-out row would be predicted from its copy.
        distinct, copies = np.unique(rows, return_counts=True)
        if len(distinct) < 2:
            return Line(float(y[distinct[0]]), np.zeros(self.x.shape[1]))
        ridge = RidgeCV([options["penalty"]] if options else _PENALTIES)
        ridge.fit(scaling(self.x[distinct]), y[distinct], copies)
        return Line.unscaled(scaling, ridge.intercept_, ridge.coef_)
