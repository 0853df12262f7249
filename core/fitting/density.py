"""A regression's log posterior, in coordinates in which it is nearly a standard normal.

The coefficients are so correlated that a sampler crawls among them. Parameters here are the
coefficients followed by the log of the dispersion.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from ..progress import Progress
from .regression import Regression

PRIOR_FREEDOM, PRIOR_SCALE = 3, 10  # Student-t, on each coefficient
PRIOR_SHAPE = PRIOR_RATE = 0.01  # Gamma, on the dispersion
PASSES = 3  # each searches in the coordinates that the last one found
NUDGE = 1e-3  # for the curvature, in standard deviations


def log_posterior(regression: Regression, parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """Up to a constant, with its gradient."""
    with np.errstate(all="ignore"):
        coefficients, dispersion = parameters[:-1], np.exp(parameters[-1])
        linear = regression.linear(coefficients)
        value, along_linear, along_dispersion = regression.family.total(linear, dispersion)
        spread = PRIOR_FREEDOM * PRIOR_SCALE**2 + coefficients**2
        value -= (PRIOR_FREEDOM + 1) / 2 * np.log(spread).sum()
        value += PRIOR_SHAPE * parameters[-1] - PRIOR_RATE * dispersion  # with the log's Jacobian
        gradient = np.append(
            np.einsum("tn,n->t", regression.matrix, along_linear)
            - (PRIOR_FREEDOM + 1) * coefficients / spread,
            (along_dispersion - PRIOR_RATE) * dispersion + PRIOR_SHAPE,
        )
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        return -np.inf, np.zeros_like(parameters)
    return value, gradient


@dataclass(frozen=True, eq=False)
class WhitenedDensity:
    regression: Regression
    centre: np.ndarray
    scale: np.ndarray  # parameters = centre + scale @ position

    @classmethod
    def at_mode(cls, regression: Regression, progress: Progress) -> "WhitenedDensity":
        density = cls._by_least_squares(regression)
        for done in range(PASSES):
            progress(done / PASSES)
            density = density._centred(progress)._rescaled(progress)
        return density

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = log_posterior(self.regression, self.centre + self.scale @ position)
        return value, gradient @ self.scale

    def natural(self, positions: np.ndarray) -> np.ndarray:
        """The coefficients and the dispersion, along the last axis."""
        parameters = self.centre + positions @ self.scale.T
        parameters[..., -1] = np.exp(parameters[..., -1])
        return parameters

    def around(self, draws: np.ndarray) -> "WhitenedDensity":
        """Whitened by draws from `natural`, where the curvature at the mode has misled."""
        flat = draws.reshape(-1, draws.shape[-1])
        parameters = np.column_stack([flat[:, :-1], np.log(flat[:, -1])])
        centre = parameters.mean(axis=0)
        positions = np.linalg.solve(self.scale, (parameters - centre).T)
        spread = np.cov(positions) + 0.01 * np.eye(len(centre))  # chains that stuck have none
        return replace(self, centre=centre, scale=self.scale @ np.linalg.cholesky(spread))

    @classmethod
    def _by_least_squares(cls, regression: Regression) -> "WhitenedDensity":
        design, linked = regression.matrix.T, regression.family.linked
        terms, rows = regression.matrix.shape
        # The added rows stand in for the prior, where the table hardly separates two terms.
        stacked = np.vstack([design, np.eye(terms) / PRIOR_SCALE])
        scale = np.eye(terms + 1) / np.sqrt(rows)
        scale[:-1, :-1] = root = np.linalg.inv(np.linalg.qr(stacked, mode="r"))
        coefficients = root @ (root.T @ (linked @ design))
        variance = np.var(linked - design @ coefficients)
        return cls(regression, np.append(coefficients, np.log1p(1 / (variance + 0.01))), scale)

    def _centred(self, progress: Progress) -> "WhitenedDensity":
        def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
            progress.check()
            value, gradient = self(position)
            return -value, -gradient

        start = np.zeros_like(self.centre)
        best = minimize(cost, start, jac=True, method="BFGS", options={"gtol": 0.01})
        return replace(self, centre=self.centre + self.scale @ best.x)

    def _rescaled(self, progress: Progress) -> "WhitenedDensity":
        here, rows = self(np.zeros_like(self.centre))[1], []
        for nudge in NUDGE * np.eye(len(self.centre)):
            progress.check()
            rows.append((here - self(nudge)[1]) / NUDGE)
        curvatures, directions = np.linalg.eigh((np.array(rows) + np.array(rows).T) / 2)
        # The prior's tails curve the wrong way. Any scale is valid, and a poor one only slower.
        widths = np.abs(curvatures).clip(min=0.01) ** -0.5
        return replace(self, scale=self.scale @ (directions * widths))
