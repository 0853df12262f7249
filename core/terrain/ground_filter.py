"""Tells the ground from what stands on it.

The usual filters allow a height that grows with the window, and so accept the foot of a wide
pile. This one first removes the lie of the land, and then needs no such allowance. A cell is an
object if it is both steeply above another cell (Vosselman's test) and narrow enough for a
morphological opening to remove it. The first spares gentle swells, the second broad rises.
"""

import numpy as np
from scipy import ndimage

from ..progress import Progress
from .interpolation import BLOCK, relief_about, trend_of
from .settings import GroundSettings

ROUGHNESS_M = 0.1
FIRST_GUESS_M = 1.0
ROUNDS = 4
SETTLED = 0.0002  # the share of the ground that may still change in the last round
PIT_M = 0.3
PIT_REACH = 5  # cells
PIT_CELLS = 4  # the most cells that one cluster of false points may spoil


def trend_reach(cell: np.ndarray, widest: float) -> np.ndarray:
    return np.maximum(widest / 5 / cell, 0.75 * BLOCK)


def find_ground(
    lows: np.ndarray, cell: np.ndarray, settings: GroundSettings, progress: Progress
) -> np.ndarray:
    """Which lows are ground. `cell` is in metres, down and across."""
    widest, steps = settings.widest_object, cell * settings.min_side_slope / 100
    window = window_of(cell, widest)
    ground = lows[0] - _opened(lows[0], window) <= FIRST_GUESS_M
    for _ in range(ROUNDS):
        progress.check()
        relief = relief_about(trend_of(lows, ground, trend_reach(cell, widest)), lows)
        relief[_pits(relief)] = np.nan
        before = ground
        ground = relief - np.fmax(_opened(relief, window), _cones(relief, steps)) <= ROUGHNESS_M
        if np.count_nonzero(ground != before) <= SETTLED * np.count_nonzero(ground):
            break
    # The cells beside an object hold its foot, so they go too wherever other ground is near.
    clear = ground & ~ndimage.maximum_filter(np.isfinite(relief) & ~ground, 3)
    return np.asarray(clear | (ground & ~ndimage.maximum_filter(clear, 5)))


def window_of(cell: np.ndarray, widest: float) -> list[int]:
    return [round(widest / side / 2) * 2 + 1 for side in cell]


def _opened(values: np.ndarray, window: list[int]) -> np.ndarray:
    missing = np.isnan(values)
    floor = ndimage.minimum_filter(np.where(missing, np.inf, values), window, mode="nearest")
    # A window centred off the data could rest on nothing but an object at its edge.
    floor[missing] = -np.inf
    return np.asarray(ndimage.maximum_filter(floor, window, mode="nearest"))


def _cones(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The highest surface under the values that rises by at most `steps` to a row and column."""
    floor = np.where(np.isnan(values), np.inf, values)
    for step in steps.tolist():
        rise = (step * np.arange(len(floor), dtype=np.float32))[:, None]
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
