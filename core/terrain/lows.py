"""The lowest surface in each cell of a coarse grid: all that the ground is estimated from.

A low is the centroid of a cell's lowest points: its elevation, then how far right of and below
the cell's middle it lies, in cells. The lowest point alone would sink with slope and noise.
"""

import numpy as np

GROUND_CELL_M = 0.5
BAND_M = 0.15  # above the lowest point
LAYERS = 3


def cells_per_low(cell_m: float) -> int:
    return max(round(GROUND_CELL_M / cell_m), 1)


def lows_of_raster(elevations: np.ndarray, across: int, down: int) -> np.ndarray:
    """For blocks of `across` by `down` cells."""
    rows, columns = elevations.shape
    if rows % down or columns % across:
        more = ((0, -rows % down), (0, -columns % across))
        elevations = np.pad(elevations, more, constant_values=np.nan)
    # With a block's cells along the first axes, each reduction runs over long rows.
    blocks = elevations.reshape(-1, down, elevations.shape[1] // across, across)
    blocks = np.array(blocks.transpose(1, 3, 0, 2), order="C")
    lowest = np.fmin.reduce(blocks, (0, 1))
    blocks -= lowest
    low = blocks <= BAND_M
    np.fmin(blocks, BAND_M, out=blocks)  # clears NaN
    blocks *= low
    by_column, by_row = low.sum(0, np.float32), low.sum(1, np.float32)
    offsets = [
        np.einsum("i,ijk->jk", (np.arange(len(counts)) + 0.5) / len(counts) - 0.5, counts)
        for counts in (by_column, by_row)
    ]
    return centroids(lowest, by_row.sum(0), np.stack([blocks.sum((0, 1)), *offsets]))


def centroids(lowest: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Lows, from the sums of the points' rise above the lowest and of their two offsets."""
    lows = (sums / np.where(counts > 0, counts, np.nan)).astype(np.float32)
    lows[0] += lowest
    return lows
