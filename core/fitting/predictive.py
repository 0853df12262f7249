"""Posterior predictive checks: tables simulated from the model, against the real one."""

from dataclasses import dataclass

import numpy as np

from ..posterior.columns import F_SCORE
from ..progress import Progress
from .sampling import Sample

REPLICATES = 400
OVERLAID = 40
BINS, STEPS = 40, 400  # of the density, and of the cumulative distribution
STATISTICS = ("Mean", "Sum of squares")


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """In each array, the first row is the real table's and the rest are simulated."""

    edges: np.ndarray
    counts: np.ndarray  # the share of rows between each pair of edges
    statistics: np.ndarray  # a column for each of `STATISTICS`

    @classmethod
    def of(cls, sample: Sample, seed: int, progress: Progress) -> "PredictiveCheck":
        regression, family = sample.regression, sample.regression.family
        top = 1 if regression.response == F_SCORE else 1.25 * family.observed.max()
        random, draws = np.random.default_rng(seed), sample.thinned(REPLICATES)
        counts = [np.histogram(family.observed, STEPS, (0, top))[0]]
        statistics = [_statistics(family.observed)]
        for number, draw in enumerate(draws):
            progress(number / len(draws))
            values = family.simulate(regression.linear(draw[:-1]), draw[-1], random)
            statistics.append(_statistics(values))
            if number % (REPLICATES // OVERLAID) == 0:
                counts.append(np.histogram(values, STEPS, (0, top))[0])
        shares = np.array(counts) / regression.row_count
        return cls(np.linspace(0, top, STEPS + 1), shares, np.array(statistics))

    @property
    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """The middles of the bins, and each table's density there."""
        edges = self.edges[:: STEPS // BINS]
        shares = self.counts.reshape(-1, BINS, STEPS // BINS).sum(axis=2)
        return (edges[:-1] + edges[1:]) / 2, shares / np.diff(edges)

    @property
    def cumulative(self) -> tuple[np.ndarray, np.ndarray]:
        return self.edges, np.pad(self.counts.cumsum(axis=1), ((0, 0), (1, 0)))

    @property
    def p_values(self) -> dict[str, float]:
        """The share of simulated tables whose statistic is at least the real one's."""
        shares = (self.statistics[1:] >= self.statistics[0]).mean(axis=0)
        return dict(zip(STATISTICS, shares.tolist(), strict=True))


def _statistics(values: np.ndarray) -> tuple[float, float]:
    return values.mean(), values.var() * len(values)
