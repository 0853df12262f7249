"""A linear model's mean prediction for each cell, as if it were fitted without that cell.

Leaving rows out only takes their share from the normal equations, so nothing is refitted.
"""

from dataclasses import dataclass

import numpy as np

from ..progress import Progress
from .grid import Tiling

_NUMBERS_AT_ONCE = 500_000
_SINGULAR = 1e-9


@dataclass(frozen=True)
class LinearFit:
    """In an orthonormal basis, where the normal matrix of all rows is the identity."""

    basis: np.ndarray
    fitted: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(cls, predictors: np.ndarray, observed: np.ndarray) -> "LinearFit":
        """With an intercept. A predictor that is constant, or repeats others, adds nothing."""
        varied = predictors[:, np.ptp(predictors, axis=0) > 0]
        scaled = (varied - varied.mean(axis=0)) / varied.std(axis=0)
        basis = orthonormal(np.column_stack([np.ones(len(observed)), scaled]))
        fitted = basis @ (basis.T @ observed)
        return cls(basis, fitted, observed - fitted)

    def left_out(self, tiling: Tiling, progress: Progress) -> np.ndarray:
        """NaN for a cell without which the model is not determined."""
        order, counts = np.argsort(tiling.cell, kind="stable"), tiling.counts
        starts, terms = np.r_[0, np.cumsum(counts)], self.basis.shape[1]
        change, step = np.full(len(counts), np.nan), max(_NUMBERS_AT_ONCE // terms**2, 1)
        for first in range(0, len(counts), step):
            progress(first / len(counts))
            edges = starts[first : first + step + 1]
            rows, cuts = order[edges[0] : edges[-1]], edges[:-1] - edges[0]
            basis = self.basis[rows]
            own = np.stack([np.add.reduceat(basis * term[:, None], cuts) for term in basis.T], 1)
            pull = np.add.reduceat(basis * self.residuals[rows, None], cuts)
            rest = np.eye(terms) - own
            # The trace bounds the largest eigenvalue, so few cells need a closer look.
            solvable = np.trace(own, axis1=1, axis2=2) < 1 - _SINGULAR
            solvable[~solvable] = np.linalg.eigvalsh(rest[~solvable])[:, 0] > _SINGULAR
            shift = np.linalg.solve(rest[solvable], pull[solvable, :, None])[..., 0]
            sums = np.add.reduceat(basis, cuts)[solvable]
            change[first + np.flatnonzero(solvable)] = np.sum(sums * shift, axis=1)
        return np.asarray((tiling.sums(self.fitted) - change) / counts)


def orthonormal(design: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span those of the design."""
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    return np.asarray(basis[:, sizes > _SINGULAR * sizes[0]])
