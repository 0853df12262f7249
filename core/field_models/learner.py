"""What every learner offers. Each is in a module of its own, with the packages that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..progress import SILENT, Progress

Options = Mapping[str, float]


class Model:
    """It has either `changes` or an `importance` of its own."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def changes(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """By column and row, how the prediction moves if that one value comes from `donors`."""
        raise NotImplementedError

    def importance(self) -> dict[str, np.ndarray] | None:
        """The model's own measures by column, if it has any."""
        return None


class Range(NamedTuple):
    """The values that tuning may try, on a log scale. Whole limits mean whole numbers."""

    low: float
    high: float


class Learner:
    """Fits models to chosen rows of one table. It looks at no other row."""

    def __init__(self, x: np.ndarray, progress: Progress = SILENT) -> None:
        self.x, self.progress = x, progress

    def space(self) -> dict[str, Range]:
        return {}

    def defaults(self) -> dict[str, float]:
        return {}

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Model:
        """`y` covers the whole table. `rows` may repeat."""
        raise NotImplementedError

    def out_of_bag(
        self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int
    ) -> np.ndarray | None:
        """A prediction for each of `rows` made without it, if one fit can give that."""
        return None

    def each_left_out(self, y: np.ndarray, seed: int) -> np.ndarray | None:
        """The untuned leave-one-out predictions, if there is a short way to them."""
        return None


@dataclass(frozen=True)
class Scaling:
    """Standard scores, learnt on training rows. A constant column scores 0."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Scaling":
        return cls(x.mean(axis=0), 1 / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((x - self.mean) * self.factor)
