"""A continuous surface through scattered ground cells: a broad trend, and the relief about it."""

import numpy as np
from scipy import ndimage

from .sampling import middles, resample

BLOCK = 8  # the trend is fitted to blocks of this many cells a side
SWEEPS = 8


def trend_of(lows: np.ndarray, ground: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """A moving plane, which unlike a moving mean stays true on a slope at the data's edge.

    `reach` is the standard deviation of its weights, in cells down and across.
    """
    rows, columns = ground.shape
    xs, ys = middles(0, columns), middles(0, rows)
    count = _block_sums(ground.astype(np.float64))
    x, y, z = (
        _block_sums(np.where(ground, values, 0).astype(np.float64)) / np.maximum(count, 1)
        for values in (xs + lows[1], ys[:, None] + lows[2], lows[0])
    )
    moments = np.sqrt(count) * np.array([count > 0, x, y, z, x * x, x * y, y * y, x * z, y * z])
    near, far = (
        ndimage.gaussian_filter(moments, (0, *(times * reach / BLOCK)), mode="constant")
        for times in (1, 3)
    )
    # The wider weights take over only inside large gaps.
    weighted = near + 1e-2 * far + 1e-8 * moments.mean((1, 2), keepdims=True)
    x, y, z, xx, xy, yy, xz, yz = weighted[1:] / weighted[0]
    # The added variance keeps a lone line of ground from tilting the plane sideways.
    xx, xy, yy, xz, yz = xx - x * x + 0.1, xy - x * y, yy - y * y + 0.1, xz - x * z, yz - y * z
    determinant = xx * yy - xy * xy
    along_x, along_y = (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
    level = z + along_x * (BLOCK * middles(0, z.shape[1]) - x)
    level += along_y * (BLOCK * middles(0, len(z))[:, None] - y)
    # One more block all round carries the slope to the outermost cells.
    level = np.pad(level, 1, "reflect", reflect_type="odd").astype(np.float32)
    return resample(level, xs / BLOCK + 1, ys / BLOCK + 1)


def relief_about(trend: np.ndarray, lows: np.ndarray) -> np.ndarray:
    """How far each low lies above the trend, at its own place in its cell."""
    along_y, along_x = np.gradient(trend)
    return np.asarray(lows[0] - trend - along_x * lows[1] - along_y * lows[2])


def surface_through(lows: np.ndarray, ground: np.ndarray, reach: np.ndarray) -> np.ndarray:
    trend = trend_of(lows, ground, reach)
    return np.asarray(trend + stretched(np.where(ground, relief_about(trend, lows), np.nan)))


def stretched(values: np.ndarray) -> np.ndarray:
    """Gaps closed as by a membrane, from coarse to fine. At least one value must be known."""
    known = np.isfinite(values)
    if known.all():
        return values
    counts = _block_sums(known.astype(np.float32), 2)
    coarse = _block_sums(np.where(known, values, 0), 2) / np.where(counts > 0, counts, np.nan)
    rows, columns = values.shape
    filled = resample(stretched(coarse), middles(0, columns) / 2, middles(0, rows) / 2)
    for _ in range(SWEEPS):
        np.copyto(filled, values, where=known)
        rim = np.pad(filled, 1, "edge")
        filled = (filled + rim[:-2, 1:-1] + rim[2:, 1:-1] + rim[1:-1, :-2] + rim[1:-1, 2:]) / 5
    return np.where(known, values, filled)


def _block_sums(values: np.ndarray, side: int = BLOCK) -> np.ndarray:
    for axis in (1, 0):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values
