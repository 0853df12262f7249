"""How much the expected accuracy differs between two resolutions, or between two weights."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .accuracy import held_at
from .columns import RESOLUTION, WEIGHT
from .intervals import Interval
from .model import Posterior
from .settings import RecommendSettings
from .space import axis, reach


class Contrast(NamedTuple):
    response: str
    varied: str  # the sweep column of resolution or of weight
    other_held_at: float
    level: float
    baseline: float
    difference: Interval  # level minus baseline
    prob_positive: float


def contrasts(
    posterior: Posterior,
    settings: RecommendSettings,
    convexity: float,
    circle_fit: float,
    resolutions: Sequence[float] | None = None,
) -> list[Contrast]:
    """Each pair of resolutions at each weight, and the reverse. None lies outside the sweep."""
    if not (point := held_at(posterior, settings, convexity, circle_fit)):
        return []
    low, high = reach(posterior, RESOLUTION)
    asked = axis(posterior, RESOLUTION) if resolutions is None else np.unique(resolutions)
    cells, weights = asked[(asked >= low - 1e-6) & (asked <= high + 1e-6)], axis(posterior, WEIGHT)
    found = []
    for response, model in posterior.responses.items():
        draws = model.expected({**point, WEIGHT: weights[:, None], RESOLUTION: cells})
        for varied, levels, others, table in (
            (RESOLUTION, cells, weights, draws),
            (WEIGHT, weights, cells, draws.swapaxes(0, 1)),
        ):
            for other, rows in zip(others.tolist(), table, strict=True):
                pairs = combinations(zip(levels.tolist(), rows, strict=True), 2)
                for (baseline, before), (level, after) in pairs:
                    summary = Interval.of(after - before), float(np.mean(after > before))
                    found.append(Contrast(response, varied, other, level, baseline, *summary))
    return found
