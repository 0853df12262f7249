"""The accuracy to expect at given thresholds, from every draw. None is given outside the sweep."""

from typing import NamedTuple

import numpy as np

from .columns import CIRCLE_FIT, CONVEXITY, RESOLUTION, RESPONSES, WEIGHT
from .intervals import Interval, summarise
from .model import Posterior
from .settings import RecommendSettings
from .space import Space, axis, reach
from .surface import pinned_space


class Curve(NamedTuple):
    resolution: np.ndarray
    median: np.ndarray
    low: np.ndarray
    high: np.ndarray


def expected_accuracy(
    posterior: Posterior, settings: RecommendSettings, convexity: float, circle_fit: float
) -> dict[str, Interval | None]:
    """By response. A resolution or weight left open is held as in `threshold_surface`."""
    space = pinned_space(posterior, settings)
    accuracy: dict[str, Interval | None] = dict.fromkeys(RESPONSES)
    if not space.moved and (point := held_at(posterior, settings, convexity, circle_fit)):
        point |= {column: space.axes[column][0] for column in (WEIGHT, RESOLUTION)}
        for response, model in posterior.responses.items():
            accuracy[response] = Interval.of(model.expected(point))
    return accuracy


def accuracy_by_resolution(
    posterior: Posterior, settings: RecommendSettings, convexity: float, circle_fit: float
) -> dict[str, dict[int, Curve]]:
    """By response, then by weight, over the sweep's resolutions. Empty outside the sweep."""
    if not (point := held_at(posterior, settings, convexity, circle_fit)):
        return {}
    resolutions = axis(posterior, RESOLUTION)
    grid = point | {WEIGHT: axis(posterior, WEIGHT)[:, None], RESOLUTION: resolutions}
    curves = {}
    for response, model in posterior.responses.items():
        rows = zip(posterior.weights, *summarise(model.expected(grid)), strict=True)
        curves[response] = {weight: Curve(resolutions, *summary) for weight, *summary in rows}
    return curves


def held_at(
    posterior: Posterior, settings: RecommendSettings, convexity: float, circle_fit: float
) -> dict[str, float] | None:
    """The prescription and thresholds by sweep column, or None if one is outside the sweep."""
    space = Space.of(posterior, settings)
    thresholds = {CONVEXITY: convexity, CIRCLE_FIT: circle_fit}
    for column, value in thresholds.items():
        low, high = reach(posterior, column)
        if not low - 1e-9 <= value <= high + 1e-9:
            return None
    return None if space.moved.keys() & space.prescription else space.prescription | thresholds
