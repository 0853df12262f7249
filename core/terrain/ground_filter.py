"""Tells the ground from what stands on it.

The usual filters allow a height that grows with the window, and so accept the foot of a wide
pile. This one first removes the lie of the land, and then needs no such allowance. A cell is an
object if it is both steeply above another cell (Vosselman's test) and narrow enough for a
morphological opening to remove it. The first spares gentle swells, the second banks and terraces.
"""

import numpy as np
from scipy import ndimage

from ..progress import Progress
from .interpolation import relief_about, trend_of

ROUGHNESS_M = 0.1
STEEPEST = 0.12  # against the trend; a pile 3 m high and 40 m wide still rises by 0.15
FIRST_GUESS_M = 1.0
ROUNDS = 3
PIT_M = 0.3
PIT_REACH = 5  # cells
PIT_CELLS = 4  # the most cells that one cluster of false points may spoil


def trend_reach(cell: np.ndarray, widest: float) -> np.ndarray:
    return widest / 5 / cell


def find_ground(
    lows: np.ndarray, cell: np.ndarray, widest: float, progress: Progress
) -> np.ndarray:
    """Which lows are ground. `cell` is in metres, down and across."""
    window = window_of(cell, widest)
    ground = lows[0] - _opened(lows[0], window) <= FIRST_GUESS_M
    for _ in range(ROUNDS):
        progress.check()
        relief = relief_about(trend_of(lows, ground, trend_reach(cell, widest)), lows)
        relief[_pits(relief)] = np.nan
        ground = relief - np.fmax(_opened(relief, window), _cones(relief, cell)) <= ROUGHNESS_M
    return np.asarray(ground)


def window_of(cell: np.ndarray, widest: float) -> list[int]:
    return [round(widest / side / 2) * 2 + 1 for side in cell]


def _opened(values: np.ndarray, window: list[int]) -> np.ndarray:
    missing = np.isnan(values)
    floor = ndimage.minimum_filter(np.where(missing, np.inf, values), window, mode="nearest")
    # A window centred off the data could rest on nothing but an object at its edge.
    floor[missing] = -np.inf
    return np.asarray(ndimage.maximum_filter(floor, window, mode="nearest"))


def _cones(values: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The highest surface under the values that is nowhere steeper than allowed."""
    floor = np.where(np.isnan(values), np.inf, values)
    for side in cell:
        rise = (STEEPEST * side * np.arange(len(floor), dtype=np.float32))[:, None]
        forward = np.minimum.accumulate(floor - rise) + rise
        backward = np.minimum.accumulate((floor + rise)[::-1])[::-1] - rise
        floor = np.minimum(forward, backward).T
    return floor


def _pits(relief: np.ndarray) -> np.ndarray:
    """A few cells sunk in an even floor. The ground in a canopy gap has no such floor around it."""
    side = 2 * PIT_REACH + 1
    padded = np.pad(np.where(np.isnan(relief), np.inf, relief), PIT_REACH, constant_values=np.inf)
    inner = np.s_[PIT_REACH:-PIT_REACH, PIT_REACH:-PIT_REACH]
    closed = ndimage.grey_closing(np.where(np.isinf(padded), -np.inf, padded), 3)[inner]
    rows, columns = np.nonzero(closed - relief > PIT_M)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side))
    pits = np.zeros(relief.shape, bool)
    for start in range(0, len(rows), 20_000):
        at = rows[start : start + 20_000], columns[start : start + 20_000]
        around = np.sort(windows[at].reshape(-1, side * side))
        floor = around[:, PIT_CELLS]
        quarter = around[np.arange(len(around)), np.isfinite(around).sum(1) // 4]
        pits[at] = (relief[at] < floor - PIT_M) & (quarter < floor + PIT_M)
    return pits
