"""The Beta and Gamma likelihoods, by their mean's link and their dispersion.

They are in numpy because PyTensor's own need a C compiler to be usable.
"""

from typing import Protocol

import numpy as np
from scipy.special import digamma, expit, gammaln, logit

from ..posterior.columns import F_SCORE

# Neither distribution allows 0, and a Beta does not allow 1. Only those exact values move:
# raising every small one to this would bias the coefficients.
FLOOR = 1e-4


class Family(Protocol):
    name: str
    dispersion: str  # the name of that parameter
    observed: np.ndarray
    linked: np.ndarray  # the observations on the link's scale

    def __init__(self, values: np.ndarray) -> None: ...

    def mean(self, linear: np.ndarray) -> np.ndarray: ...

    def pointwise(self, linear: np.ndarray, dispersion: np.ndarray | float) -> np.ndarray:
        """Each row's log-likelihood, along the last axis."""

    def total(self, linear: np.ndarray, dispersion: float) -> tuple[float, np.ndarray, float]:
        """The log-likelihood, and its slopes along each linear predictor and the dispersion."""

    def simulate(
        self, linear: np.ndarray, dispersion: float, random: np.random.Generator
    ) -> np.ndarray: ...


class Beta:
    name = "Beta, logit link"
    dispersion = "phi"

    def __init__(self, values: np.ndarray) -> None:
        self.observed = np.select([values == 0, values == 1], [FLOOR, 1 - FLOOR], values)
        self.linked = logit(self.observed)
        self._log, self._log_rest = np.log(self.observed), np.log1p(-self.observed)

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return expit(linear)

    def pointwise(self, linear: np.ndarray, dispersion: np.ndarray | float) -> np.ndarray:
        alpha = expit(linear) * dispersion
        return self._log_density(alpha, dispersion - alpha, dispersion)

    def total(self, linear: np.ndarray, dispersion: float) -> tuple[float, np.ndarray, float]:
        mean = 1 / (1 + np.exp(-linear))  # a few times quicker than expit
        alpha = mean * dispersion
        beta = dispersion - alpha
        along_beta = self._log_rest - digamma(beta)
        gap = self._log - digamma(alpha) - along_beta
        return (
            self._log_density(alpha, beta, dispersion).sum(),
            gap * mean * beta,
            (mean * gap + along_beta).sum() + len(mean) * digamma(dispersion),
        )

    def simulate(
        self, linear: np.ndarray, dispersion: float, random: np.random.Generator
    ) -> np.ndarray:
        return random.beta(expit(linear) * dispersion, expit(-linear) * dispersion)

    def _log_density(
        self, alpha: np.ndarray, beta: np.ndarray, total: np.ndarray | float
    ) -> np.ndarray:
        kernel = (alpha - 1) * self._log + (beta - 1) * self._log_rest
        return kernel - gammaln(alpha) - gammaln(beta) + gammaln(total)


class Gamma:
    name = "Gamma, log link"
    dispersion = "shape"

    def __init__(self, values: np.ndarray) -> None:
        self.observed = np.where(values == 0, FLOOR, values)
        self.linked = np.log(self.observed)

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return np.exp(linear)

    def pointwise(self, linear: np.ndarray, dispersion: np.ndarray | float) -> np.ndarray:
        residual = self.linked - linear
        kernel = dispersion * (residual - np.exp(residual) + np.log(dispersion))
        return kernel - gammaln(dispersion) - self.linked

    def total(self, linear: np.ndarray, dispersion: float) -> tuple[float, np.ndarray, float]:
        residual = self.linked - linear
        ratio, rows = np.exp(residual), len(linear)
        kernel = residual.sum() - ratio.sum() + rows * np.log(dispersion)
        return (
            dispersion * kernel - rows * gammaln(dispersion) - self.linked.sum(),
            dispersion * (ratio - 1),
            kernel + rows * (1 - digamma(dispersion)),
        )

    def simulate(
        self, linear: np.ndarray, dispersion: float, random: np.random.Generator
    ) -> np.ndarray:
        return random.gamma(dispersion, np.exp(linear) / dispersion)


def family_of(response: str) -> type[Family]:
    return Beta if response == F_SCORE else Gamma
