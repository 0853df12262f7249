"""Each mound's outline along the edges of the height model's own cells."""

import numpy as np

from ..raster.grid import Cells, Grid
from .ground import ground_around
from .groups import group_max, rows_of
from .mounds import Mounds
from .patches import label_parts, patches_around
from .surface import RELIEF_M
from .territory import Territory
from .tracing import trace_bodies

MIN_AREA_M2 = 0.25
# On rough ground a cell must stand this many standard deviations above it to be part of a pile,
ROUGH_FOOT = 1.5
# but never more than this share of the pile's height.
HIGHEST_FOOT = 0.3
REACH = 1.25  # times the radius of the foot; what lies beyond only touches the pile
ABOVE_TOP_M = 0.3  # a block at the rim may also hold cells of a crown


def trace_outlines(mounds: Mounds, territory: Territory, heights: Cells, grid: Grid) -> np.ndarray:
    """One polygon in cell space for each mound; None where it has next to no cells."""
    outlines = np.full(len(mounds.label), None)
    ground = ground_around(mounds.foot, heights, grid)
    relief = mounds.top - ground.plane[:, 0]
    foot = np.maximum(np.minimum(ROUGH_FOOT * ground.roughness, HIGHEST_FOOT * relief), RELIEF_M)
    reach = mounds.foot.scaled(REACH)
    limits = reach.bounds()
    low = np.maximum(limits[:, :2], mounds.bounds[:, :2])
    high = np.minimum(limits[:, 2:], mounds.bounds[:, 2:])
    for patches in patches_around(np.hstack([low, high])):
        rows, x, y = patches.rows, patches.x, patches.y
        z = heights.at(x, y)
        above = z - rows_of(ground, rows).at(x + 0.5, y + 0.5)
        cells = (
            (above >= foot[rows, None, None] - 1e-4)
            & (z <= mounds.top[rows, None, None] + ABOVE_TOP_M)
            & rows_of(reach, rows).holds(x + 0.5, y + 0.5)
            & _between(x, low[rows, 0], np.minimum(high[rows, 0], grid.box.right))
            & _between(y, low[rows, 1], np.minimum(high[rows, 1], grid.box.bottom))
        )
        cells &= territory.owners(x, y, cells) == mounds.label[rows, None, None]
        body = _largest_parts(cells, MIN_AREA_M2 / grid.resolution**2)
        traced, polygons = trace_bodies(body, patches.corners)
        outlines[rows[traced]] = polygons
    return outlines


def _between(index: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (index >= np.maximum(np.floor(low), 0)[:, None, None]) & (index < high[:, None, None])


def _largest_parts(cells: np.ndarray, least: float) -> np.ndarray:
    parts = label_parts(cells)
    where = np.flatnonzero(cells)
    part, patch = parts.take(where), where // cells[0].size
    # Of equal parts, the last in reading order.
    rank = np.bincount(part)[part] + part / (parts.max() + 1)
    largest = (rank == group_max(rank, patch, len(cells))[patch]) & (rank >= least - 1e-6)
    body = np.zeros(cells.shape, bool)
    body.flat[where[largest]] = True
    return body
