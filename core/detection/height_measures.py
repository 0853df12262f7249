"""What the cells inside an outline say about a pile. Detected and drawn outlines share this."""

import numpy as np

from ..raster.grid import Cells, Grid
from .edges import Edges
from .ellipses import DIRECTIONS
from .form import RINGS, ring_heights
from .ground import ground_around
from .groups import group_min, rows_of
from .patches import label_parts, patches_around
from .surface import RELIEF_M

CROWN_GAP_M = 1.0  # plus two cells' width, as coarse cells climb a pile in larger steps
# No pile's top is higher than this many times its upper quartile, plus the gap.
CROWN_FENCE = 2.0


def height_measures(
    edges: Edges, bounds: np.ndarray, heights: Cells, grid: Grid, max_height: float
) -> dict[str, np.ndarray]:
    """Outlines are in cell space. `cell_sum` becomes a volume once multiplied by a cell's area."""
    feet = edges.ellipses()
    ground = ground_around(feet, heights, grid)
    rings = np.empty((len(bounds), len(RINGS), DIRECTIONS), np.float32)
    height, cell_sum, coverage, tall_share = np.full((4, len(bounds)), np.nan)
    for patches in patches_around(bounds):
        rows, x, y = patches.rows, patches.x, patches.y
        inside = edges.cells_inside(patches)
        cells = np.maximum(_count(inside), 1)
        inside &= grid.box.holds(x, y)
        z = heights.at(x, y)
        coverage[rows] = _count(inside & ~np.isnan(z)) / cells
        z -= rows_of(ground, rows).at(x + 0.5, y + 0.5)
        solid = inside & (z >= RELIEF_M - 1e-4)
        crown = solid & (z >= _crown_levels(z, solid, grid.resolution)[:, None, None])
        solid &= ~crown
        z = np.where(solid, z, 0)
        tall_share[rows] = _count(z > max_height) / np.maximum(_count(solid), 1)
        unmeasured = np.where(inside.any(axis=(1, 2)), 0, np.nan)
        height[rows] = z.max(axis=(1, 2)) + unmeasured

        outside = label_parts(~solid)
        _interpolate(z, crown | (inside & ~solid & (outside != outside[0, 0, 0])))
        cell_sum[rows] = z.sum(axis=(1, 2), dtype=float) + unmeasured
        rings[rows] = ring_heights(z, patches, rows_of(feet, rows), grid)
    return {
        "height_m": height,
        "cell_sum": cell_sum,
        "coverage": coverage,
        "ground_m": ground.plane[:, 0].astype(float),
        "ground_roughness": ground.roughness,
        "rings": rings,
        "tall_share": tall_share,
    }


def _count(cells: np.ndarray) -> np.ndarray:
    return np.count_nonzero(cells.reshape(len(cells), -1), axis=1)


def _crown_levels(z: np.ndarray, solid: np.ndarray, cell_m: float) -> np.ndarray:
    """The height from which cells no longer continue the pile's surface, but hang over it."""
    count, gap = len(z), CROWN_GAP_M + 2 * cell_m
    cells = _count(solid)
    owner, starts = np.repeat(np.arange(count), cells), np.cumsum(cells) - cells
    if not len(owner):
        return np.full(count, np.inf)
    ordered = np.sort(z[solid] + owner * 1024.0) - owner * 1024.0
    jumps = np.flatnonzero(np.diff(ordered) > gap) + 1
    # Steep sides also leave a gap, but with next to nothing below it.
    jumps = jumps[jumps - starts[owner[jumps]] > 0.15 * cells[owner[jumps]]]
    level = group_min(ordered[jumps], owner[jumps], count)
    below = np.bincount(owner[ordered < level[owner]], minlength=count)
    quartile = ordered.take(starts + 3 * below // 4, mode="clip")
    return np.asarray(np.minimum(level, CROWN_FENCE * quartile + gap) - 1e-5)


def _interpolate(z: np.ndarray, holes: np.ndarray) -> None:
    """Fill the holes in place, from their rims inward."""
    todo = np.flatnonzero(holes)
    z.flat[todo] = np.nan
    sides = np.array([-1, 1, -z.shape[2], z.shape[2]])[:, None]
    while len(todo):
        around = z.take(todo + sides)
        known = np.count_nonzero(~np.isnan(around), axis=0)
        ready = known > 0
        z.flat[todo[ready]] = np.nansum(around[:, ready], axis=0) / known[ready]
        todo = todo[~ready]
