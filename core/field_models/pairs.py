"""The normalised ratio (a - b) / (a + b) of every pair of bands."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from ..errors import SettingsError
from ..progress import Progress
from .settings import MOST_VALUES

Item = TypeVar("Item")


def bands_to_pair(bands: Sequence[Item], most: int, progress: Progress) -> list[Item]:
    if len(bands) <= most:
        return list(bands)
    progress.log(
        f"Ratios are formed from {most:,} evenly spaced bands of the {len(bands):,}. "
        'Raise "Most bands to pair" for more.'
    )
    return [bands[round(place)] for place in np.linspace(0, len(bands) - 1, most)]


def require_room(rows: int, columns: int) -> None:
    if rows * columns > MOST_VALUES:
        raise SettingsError(
            f"{rows:,} rows of {columns:,} columns are more than the limit of {MOST_VALUES:,} "
            'values. Choose fewer predictors, or lower "Most bands to pair".'
        )


def pair_count(bands: int) -> int:
    return bands * (bands - 1) // 2


def pair_names(names: Sequence[str], pattern: str) -> list[str]:
    return [pattern.format(*pair) for pair in combinations(names, 2)]


def ratios(bands: np.ndarray) -> np.ndarray:
    """A column for each pair of columns, in the order of `pair_names`."""
    first, second = np.triu_indices(bands.shape[1], 1)
    return ratio(bands[:, first], bands[:, second])


def ratio(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """0 where the two sum to 0."""
    total = first + second
    return np.asarray(np.divide(first - second, total, out=np.zeros_like(total), where=total != 0))
