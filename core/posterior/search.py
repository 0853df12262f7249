"""Scores every setting of a grid for each draw, and keeps the best."""

import os
from collections.abc import Mapping

import numpy as np

from ..parallel import map_on_threads
from ..progress import Progress
from .columns import CIRCLE_FIT, CONVEXITY, F_SCORE, RESOLUTION, THRESHOLDS, WEIGHT
from .model import Posterior, ResponseModel
from .space import Space
from .terms import design_matrix

CELLS_PER_JOB = 65_536  # draws times settings; small enough to stay in the processor's cache
MAX_THREADS = 8  # each holds about 10 MB in the widest search


class GridPredictor:
    """One response over the grid, on its link scale, without the grid's design matrix.

    A term is a shape over the two thresholds times a factor from the other settings.
    """

    def __init__(self, model: ResponseModel, space: Space) -> None:
        shapes, factors = zip(*(term.split(THRESHOLDS) for term in model.terms), strict=True)
        distinct = list(dict.fromkeys(shapes))
        axes = space.axes
        plane = {CONVEXITY: axes[CONVEXITY][:, None], CIRCLE_FIT: axes[CIRCLE_FIT]}
        others = {WEIGHT: axes[WEIGHT][:, None], RESOLUTION: axes[RESOLUTION], **space.prescription}
        self._shapes = design_matrix(distinct, plane).reshape(-1, len(distinct)).T
        self._factors = design_matrix(factors, others).reshape(-1, len(factors))
        self._shape_of_term = np.eye(len(distinct))[[distinct.index(shape) for shape in shapes]]

    def __call__(self, draws: np.ndarray) -> np.ndarray:
        """A row for each draw, and a column for each cell of the flattened grid."""
        amounts = (draws[:, None, :] * self._factors) @ self._shape_of_term
        # Not BLAS: its threads would fight ours, and it can round equal cells differently.
        return np.einsum("dos,sp->dop", amounts, self._shapes).reshape(len(draws), -1)


class Scorer:
    def __init__(self, posterior: Posterior, space: Space) -> None:
        self._shares = space.shares
        self._predictors = {r: GridPredictor(posterior.responses[r], space) for r in space.shares}

    def scores(self, draws: Mapping[str, np.ndarray]) -> np.ndarray:
        """The weighted mean of the responses' percent ranks, for each draw and cell."""
        first, *others = (
            percent_ranks(self._merit(response, draws), share)
            for response, share in self._shares.items()
        )
        for ranks in others:
            first += ranks
        return first

    def best(self, draws: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each draw's best cell."""
        if len(self._shares) == 1:
            return self._merit(next(iter(self._shares)), draws).argmax(axis=1)
        return self.scores(draws).argmax(axis=1)

    def _merit(self, response: str, draws: Mapping[str, np.ndarray]) -> np.ndarray:
        """Higher is better. Both links keep order, so ranks need not undo them."""
        return self._predictors[response](draws[response] * (1 if response == F_SCORE else -1))


def percent_ranks(values: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """Within each row: 0 for the lowest, `scale` for the highest. Ties take their lowest rank."""
    rows, count = values.shape
    order = values.argsort(axis=1)
    order += np.arange(rows)[:, None] * count
    ordered = values.take(order)
    places = np.broadcast_to(np.linspace(0, scale, count), values.shape)
    tied = ordered[:, 1:] == ordered[:, :-1]
    if tied.any():
        places = places.copy()
        places[:, 1:][tied] = 0
        np.maximum.accumulate(places, axis=1, out=places)
    ranks = np.empty(values.size)
    ranks[order] = places
    return ranks.reshape(values.shape)


def best_cells(
    posterior: Posterior, space: Space, draws: Mapping[str, np.ndarray], progress: Progress
) -> np.ndarray:
    """Each draw's best cell of the flattened grid."""
    scorer = Scorer(posterior, space)
    size = max(CELLS_PER_JOB // space.size, 1)

    def search(start: int) -> np.ndarray:
        return scorer.best({r: rows[start : start + size] for r, rows in draws.items()})

    starts = range(0, len(next(iter(draws.values()))), size)
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    return np.concatenate(map_on_threads(search, starts, progress, threads))


def mean_draw(posterior: Posterior) -> dict[str, np.ndarray]:
    """The posterior's mean, as a single draw."""
    return {
        response: model.draws.mean(axis=0, keepdims=True, dtype=float)
        for response, model in posterior.responses.items()
    }
