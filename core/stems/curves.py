"""Diameter as a function of crown radius. Both are scaled to a mean of 1 before they get here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .settings import StemSettings

# From rows of parameters and a radius for each: the diameters, and their slopes by parameter.
Shape = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Curve:
    formula: str
    names: tuple[str, ...]
    varied: int  # this many parameters, from the first, have a plot effect
    shape: Shape
    start: tuple[float, ...]
    pull: tuple[float, ...]  # toward `start`: one over the variance of a wide prior, or 0
    # From the parameters, and the scales of diameter and radius, to centimetres and metres.
    unscaled: Callable[[np.ndarray, float, float], np.ndarray]

    @property
    def linear(self) -> bool:
        return self.shape is _quadratic


def curve_of(settings: StemSettings) -> Curve:
    if settings.curve == 0:
        return Curve(
            "d = b1 r + b2 r\N{SUPERSCRIPT TWO}",
            ("b1", "b2"),
            2 if settings.vary_bend else 1,
            _quadratic,
            (1, 0),
            (0, 0),
            lambda b, d, r: b * d / np.array([r, r * r]),
        )
    # Where diameters do not level off, the data fix neither K nor v. The pull keeps them finite.
    return Curve(
        "d = K / (1 + exp(Q - B r))^(1/v)",
        ("K", "Q", "B", "v"),
        3,
        _richards,
        (2.5, 2.5, 2, 0),
        (1, 0.01, 0.01, 1),
        lambda b, d, r: np.array([b[0] * d, b[1], b[2] / r, np.exp(b[3])]),
    )


def _quadratic(parameters: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slopes = np.column_stack([radii, radii**2])
    return np.sum(parameters * slopes, axis=1), slopes


def _richards(parameters: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top, shift, rate, log_v = parameters.T
    power, exponent = np.exp(-log_v.clip(-10, 10)), shift - rate * radii
    log_base = np.logaddexp(0, exponent)
    share = np.exp(-power * log_base)
    by_shift = -top * share * power * expit(exponent)
    slopes = [share, by_shift, -by_shift * radii, top * share * power * log_base]
    return top * share, np.column_stack(slopes)
