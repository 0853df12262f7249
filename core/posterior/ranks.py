"""Percent ranks, and the cell whose weighted ranks sum highest."""

from collections.abc import Sequence

import numpy as np

PROBES = 500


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


def best_ranked(merits: Sequence[np.ndarray], shares: Sequence[float]) -> int:
    """The cell with the highest sum of `percent_ranks`, found without ranking every cell.

    Sorting values is several times faster than ranking them. A few cells give a score to beat,
    which rules out each cell that would fall short even if it came first in all other merits.
    """
    last = len(merits[0]) - 1
    parts = [(merit, np.sort(merit), share) for merit, share in zip(merits, shares, strict=True)]

    def scores(cells: np.ndarray) -> np.ndarray:
        ranks = [ordered.searchsorted(merit[cells]) * share for merit, ordered, share in parts]
        return np.sum(ranks, axis=0)

    shortfall = last * sum(shares) - scores(np.linspace(0, last, PROBES).astype(int)).max()
    floors = [
        merit >= ordered[int(max(last - shortfall / share - 1, 0))]
        for merit, ordered, share in parts
    ]
    contenders = np.flatnonzero(np.all(floors, axis=0))
    return int(contenders[scores(contenders).argmax()])
