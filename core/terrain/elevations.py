"""Surface and terrain models, read in metres, and one laid on the other's grid."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer
from scipy.ndimage import map_coordinates

from ..errors import InputError
from ..raster.census import HIGHEST_LAND_M
from ..raster.file import RasterLike
from ..raster.grid import Box, Grid
from ..raster.heights import CELLS_PER_OPENING, HeightSource
from ..raster.units import metres_per
from .sampling import box_around, middles, resample

LOWEST_LAND_M = -500.0
CLIFF_M = 1.0
LATTICE = 32  # cells between the positions that are projected exactly


def open_elevations(raster: RasterLike, unit: int | None, parameter: str) -> HeightSource:
    """`parameter` is the one that sets this raster's unit."""
    source = HeightSource.open(raster, metres_per(unit), f"its unit ({parameter})")
    if source.unit_in_doubt:
        raise InputError(
            f"{source.file.name} holds whole numbers, which may be metres, feet or centimetres. "
            f"Set its unit ({parameter})."
        )
    return source


def read_elevations(source: HeightSource, box: Box) -> tuple[np.ndarray, int]:
    """The values, and how many of them were NoData that the file did not declare."""
    values = source.read(box).values
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    if not (low <= 0 or high > HIGHEST_LAND_M):
        return values, 0
    wrong = (values < LOWEST_LAND_M) | (values > HIGHEST_LAND_M)
    # A border holds 0 or a number such as -99. Land at that level has other values near it.
    for fill in {0.0, float(np.fmin.reduce(values, None, where=~wrong, initial=0))}:
        same = values == fill
        if not np.any((np.abs(values - fill) <= CLIFF_M) & ~same):
            wrong |= same
    values[wrong] = np.nan
    return values, int(np.count_nonzero(wrong))


@dataclass(frozen=True)
class Terrain:
    """A terrain model, interpolated at the cells of another grid."""

    source: HeightSource
    grid: Grid
    transformer: Transformer | None

    @classmethod
    def on(cls, grid: Grid, source: HeightSource) -> "Terrain":
        ours, theirs = CRS(grid.crs).to_2d(), CRS(source.grid.crs).to_2d()
        if ours.equals(theirs, ignore_axis_order=True):
            return cls(source, grid, None)
        if ours.is_engineering or theirs.is_engineering:
            raise InputError(
                f"{source.file.name} and the surface model cannot be aligned, because one is on a "
                "local site grid. Assign both the same coordinate reference system."
            )
        return cls(source, grid, Transformer.from_crs(ours, theirs, always_xy=True))

    def under(self, box: Box) -> np.ndarray:
        rows, columns = box.shape
        xs, ys = self._positions(box)
        extent = self.source.grid.box
        inside = extent.holds(xs, ys)
        if not inside.any():
            return np.full(box.shape, np.nan, np.float32)
        needed = box_around(xs, ys).within(extent)
        if np.prod(needed.shape) > 2 * CELLS_PER_OPENING and rows * columns > 1:  # a finer model
            axis = int(columns > rows)
            return np.concatenate([self.under(half) for half in _halves(box, axis)], axis)
        values, _ = read_elevations(self.source, needed)
        xs, ys = xs - needed.left, ys - needed.top
        if xs.shape[0] == ys.shape[1] == 1:
            levels = resample(values, xs[0], ys[:, 0])
        else:
            levels = map_coordinates(values, [ys - 0.5, xs - 0.5], order=1, mode="nearest")
        levels[~inside] = np.nan
        return levels

    def _positions(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """In the terrain model's cells. A row and a column suffice if the axes are parallel."""
        xs, ys = middles(box.left, box.right), middles(box.top, box.bottom)
        ours, theirs = self.grid.transform, self.source.grid.transform
        if self.transformer is None and ours.b == ours.d == theirs.b == theirs.d == 0:
            xs = (ours.c - theirs.c + ours.a * xs) / theirs.a
            ys = (ours.f - theirs.f + ours.e * ys) / theirs.e
            return xs[None], ys[:, None]
        knots = np.meshgrid(*(np.arange(v[0], v[-1] + LATTICE, LATTICE) for v in (xs, ys)))
        points = self.grid.map_points(np.column_stack([k.ravel() for k in knots]))
        if self.transformer is not None:
            points = np.column_stack(self.transformer.transform(*points.T))
        points = np.nan_to_num(points, posinf=0, neginf=0)  # beyond the other projection's reach
        places = self.source.grid.cell_points(points).T.reshape(2, *knots[0].shape)
        x, y = resample(places, *((v - v[0]) / LATTICE + 0.5 for v in (xs, ys)))
        return x, y


def _halves(box: Box, axis: int) -> tuple[Box, Box]:
    x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
    if axis:
        return box._replace(right=x), box._replace(left=x)
    return box._replace(bottom=y), box._replace(top=y)
