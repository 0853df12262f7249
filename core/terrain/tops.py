"""Heights from the highest point of each cell.

On a slope that point lies uphill of the cell's middle, which would inflate a pile's volume. So it
keeps its place in the cell, and is moved to the middle along the slope of the surface.
"""

import numpy as np

STEPS = 16  # places along a cell's side, so that a place fits a byte
PILE_HEIGHTS_M = (0.1, 10.0)  # ground and tall crowns keep their highest point, as is usual
FEWEST_NEIGHBOURS = 4  # of 8, for an empty cell to be a hole and not the outside
RIM = 3  # cells that a height depends on: a hole's neighbour, its slope, and a hole in that


def raise_tops(tops: np.ndarray, points: np.ndarray, side: int) -> None:
    """`tops` are doubles. A point's place rides in the last byte, which its float32 leaves free."""
    steps = (points[:2] * np.float32(side * STEPS)).astype(np.int32)
    (x, y), (across, down) = steps // STEPS, steps.astype(np.uint8) & (STEPS - 1)
    marked = points[2].astype(np.float64)
    marked.view(np.int64)[:] |= down * STEPS + across
    np.maximum.at(tops, y * side + x, marked)


def places_of(tops: np.ndarray) -> np.ndarray:
    return tops.view(np.int64).astype(np.uint8)


def heights_of(tops: np.ndarray, places: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """All but the rim. A cell that no point hit takes the median of its neighbours."""
    measured = tops - ground
    holes, counts = _holes(measured)
    heights = measured.copy()
    heights.put(holes, _medians(measured, holes, counts))
    raised = np.pad(((heights > PILE_HEIGHTS_M[0]) & (heights < PILE_HEIGHTS_M[1]))[1:-1, 1:-1], 1)
    cells = np.flatnonzero(raised & np.isfinite(measured))
    measured.put(cells, measured.take(cells) - _rise(heights + ground, cells, places.take(cells)))
    heights.put(cells, measured.take(cells))
    again = raised.take(holes)
    heights.put(holes[again], _medians(measured, holes[again], counts[again]))
    return heights[RIM:-RIM, RIM:-RIM]


def _rise(surface: np.ndarray, cells: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From the middle of each cell to its place.

    The slope is limited (van Leer's monotonized central difference), so that a summit stays as
    high, and a crown beside a cell does not tilt it.
    """
    rise, own = np.zeros(len(cells), np.float32), surface.take(cells)
    for stride, step in zip(
        (surface.shape[1], 1), np.divmod(places.astype(np.uint8), STEPS), strict=True
    ):
        before, after = own - surface.take(cells - stride), surface.take(cells + stride) - own
        least = np.minimum(2 * np.maximum(before, after), 0)
        most = np.maximum(2 * np.minimum(before, after), 0)
        slope = np.nan_to_num(np.clip((before + after) / 2, least, most))
        rise += slope * ((step + 0.5) / STEPS - 0.5)
    return rise


def _holes(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their flat indices, and how many neighbours each has."""
    seen = np.isfinite(heights).view(np.uint8)
    across = seen[:, :-2] + seen[:, 1:-1] + seen[:, 2:]
    counts = np.pad(across[:-2] + across[1:-1] + across[2:], 1)
    holes = np.flatnonzero((seen == 0) & (counts >= FEWEST_NEIGHBOURS))
    return holes, counts.take(holes)


def _medians(heights: np.ndarray, holes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    strides = [y * heights.shape[1] + x for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    around = heights.take(np.add.outer(strides, holes))
    # An odd-even sort of whole rows, NaN last, is much less work than a sort for each hole.
    for turn in range(len(around)):
        low, high = around[turn % 2 : -1 : 2], around[turn % 2 + 1 :: 2]
        low[:], high[:] = np.fmin(low, high), np.maximum(low, high)
    columns = np.arange(len(holes))
    return np.asarray(around[(counts - 1) // 2, columns] + around[counts // 2, columns]) / 2
