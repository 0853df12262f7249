"""Random forest, with the defaults of R's ranger."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..progress import SILENT, Progress
from . import trees
from .learner import Learner, Model, Options, Range

TREES, NODE_SIZE = 500, 5
_WORK_AT_ONCE = 1_000_000  # rows x candidates x trees between looks at the cancel button
_ROWS_AT_ONCE = 1024

Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # see `trees`


@dataclass(frozen=True)
class Forest(Model):
    batches: list[Batch]
    progress: Progress

    def predict(self, x: np.ndarray) -> np.ndarray:
        total = np.zeros(len(x))
        for batch in self.batches:
            for start in range(0, len(x), _ROWS_AT_ONCE):
                self.progress.check()
                rows = slice(start, start + _ROWS_AT_ONCE)
                total[rows] += _by_tree(batch, x[rows]).sum(axis=0)
        return total / TREES

    def changes(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        total = np.zeros(x.shape[::-1])
        for batch in self.batches:
            self.progress.check()
            trees.add_changes(*batch, np.ascontiguousarray(x), np.ascontiguousarray(donors), total)
        return total / TREES


class ForestLearner(Learner):
    def __init__(self, x: np.ndarray, progress: Progress = SILENT) -> None:
        super().__init__(x, progress)
        # Ranks only speed the sorting: a tree compares none but the rows that it drew.
        self.order = np.ascontiguousarray(np.argsort(x.T, axis=1, kind="stable"), np.uint32)
        self.ordered = np.ascontiguousarray(np.take_along_axis(x.T, self.order, axis=1))
        self.ranks = np.empty_like(self.order)
        np.put_along_axis(self.ranks, self.order, np.arange(len(x), dtype=np.uint32), axis=1)

    def space(self) -> dict[str, Range]:
        width = self.x.shape[1]
        candidates = Range(1, min(width, 4 * math.isqrt(width)))
        return {"candidates": candidates, "node_size": Range(1, 20)}

    def defaults(self) -> dict[str, float]:
        return {"candidates": math.isqrt(self.x.shape[1]), "node_size": NODE_SIZE}

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Forest:
        grown = self._grow(y, rows, len(rows), options, np.random.default_rng(seed))
        return Forest([batch for batch, _ in grown], self.progress)

    def out_of_bag(
        self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int
    ) -> np.ndarray:
        total, votes, x = np.zeros(len(rows)), np.zeros(len(rows)), self.x[rows]
        for batch, counts in self._grow(y, rows, len(rows), options, np.random.default_rng(seed)):
            out = counts[:, rows] == 0
            total += (_by_tree(batch, x) * out).sum(axis=0)
            votes += out.sum(axis=0)
        return total / votes

    def each_left_out(self, y: np.ndarray, seed: int) -> np.ndarray:
        """Gives each row a whole forest grown on the other rows, from one stock of trees.

        A sample of n - 1 draws from all n rows that happens to miss a row is, exactly, a bootstrap
        sample of the others. So each row takes the first 500 trees that missed it, and some 1,500
        trees serve every row.
        """
        rows, random = np.arange(len(y)), np.random.default_rng(seed)
        total, votes = np.zeros(len(y)), np.zeros(len(y), int)
        while votes.min() < TREES:
            for batch, counts in self._grow(y, rows, len(y) - 1, self.defaults(), random):
                out = counts == 0
                out &= votes + out.cumsum(axis=0) <= TREES
                total += (_by_tree(batch, self.x) * out).sum(axis=0)
                votes += out.sum(axis=0)
        return total / TREES

    def _grow(
        self,
        y: np.ndarray,
        rows: np.ndarray,
        draws: int,
        options: Options,
        random: np.random.Generator,
    ) -> Iterator[tuple[Batch, np.ndarray]]:
        """A forest in batches, each with how often its trees drew each row of the table."""
        candidates, node_size, length = (
            int(options["candidates"]),
            int(options["node_size"]),
            len(y),
        )
        mean = y[rows].mean()  # large values would round the gains away
        step = max(_WORK_AT_ONCE // (length * candidates), 1)
        for done in range(0, TREES, step):
            self.progress.check()
            size = min(step, TREES - done)
            drawn = rows[random.integers(len(rows), size=(size, draws))]
            cells = drawn + length * np.arange(size)[:, None]
            counts = np.bincount(cells.ravel(), minlength=size * length).reshape(size, length)
            roots, value = np.empty(size, np.int32), np.empty(2 * size * draws)
            column, left = np.empty((2, len(value)), np.int32)
            table = (self.ranks, self.order, self.ordered, y - mean, counts)
            state = random.integers(2**64, dtype=np.uint64)
            used = trees.grow(*table, candidates, node_size, state, roots, column, left, value)
            column, left = column[:used].copy(), left[:used].copy()
            yield (roots, column, left, value[:used] + mean * (column < 0)), counts


def _by_tree(batch: Batch, x: np.ndarray) -> np.ndarray:
    predicted = np.empty((len(batch[0]), len(x)))
    trees.predict(*batch, np.ascontiguousarray(x), predicted)
    return predicted
