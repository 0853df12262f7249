"""Points spread evenly over plots. The share of them that a zone holds is its share of the plot.

Uniting and buffering polygons for every radius takes time that grows with the square of the
number of objects. A point needs only the discs around it, and answers for every radius at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

POINTS_PER_OBJECT = 150
MOST_POINTS = 400_000  # in a plot
SHARED_POINTS = 4_000_000  # plots with few objects divide these among them, within the limits below
FLOOR_POINTS = (800, 250_000)
BATCH_POINTS = 50_000
# Each row is shifted by the golden ratio, so that no straight edge runs along a column of points.
_SHIFT = (5**0.5 - 1) / 2


def runs(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number from each start up to its stop, after the number of its run."""
    lengths = np.maximum(stops - starts, 0)
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) + np.repeat(starts + lengths - np.cumsum(lengths), lengths)


def points_for(objects: np.ndarray) -> np.ndarray:
    """How many points to give plots that hold this many objects each."""
    floor = np.clip(SHARED_POINTS // max(int(np.count_nonzero(objects)), 1), *FLOOR_POINTS)
    return np.asarray(np.clip(POINTS_PER_OBJECT * objects, floor, MOST_POINTS))


def batches(plots: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    """These plots in groups that are small enough to stay in the processor's cache."""
    group = np.cumsum(points[plots]) // BATCH_POINTS
    if len(plots):
        yield from np.split(plots, np.flatnonzero(np.diff(group)) + 1)


@dataclass(frozen=True)
class Lattice:
    """The points of several plots, in order of plot, row and column."""

    corner: np.ndarray  # of each plot, as x + iy
    step: np.ndarray  # of each plot, along and between its rows
    first_row: np.ndarray  # of each plot, and one more: rows are numbered across plots
    columns: int
    keys: np.ndarray  # of each point: row * columns + column
    plot: np.ndarray
    places: np.ndarray  # x + iy

    @classmethod
    def over(cls, plots: np.ndarray, points: np.ndarray) -> "Lattice":
        """About `points` in each polygon, however thin or scattered its parts are."""
        west, south, east, north = shapely.bounds(plots).T
        rows = np.ceil((north - south) / np.sqrt(shapely.area(plots) / points)).astype(int)
        step, first_row = (north - south) / rows, np.r_[0, np.cumsum(rows)]
        columns = int(np.max((east - west) / step)) + 3
        corner = west + 1j * south

        parts, owner = shapely.get_parts(plots, return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        xy, ring = shapely.get_coordinates(rings, return_index=True)
        plot = owner[part[ring]]
        at = (xy[:, 0] + 1j * xy[:, 1] - corner[plot]) / step[plot]
        joined = ring[1:] == ring[:-1]
        start, end, plot = at[:-1][joined], at[1:][joined], plot[1:][joined]
        edge, row = runs(*np.sort(_row_above(np.array([start.imag, end.imag])), axis=0))
        along = (end - start)[edge]
        x = start.real[edge] + (row + 0.5 - start.imag[edge]) * along.real / along.imag
        # Along a row, the outline is crossed inward and outward by turns.
        crossings = np.sort((first_row[plot[edge]] + row) * columns + _column_after(x, row))
        span, keys = runs(crossings[::2], crossings[1::2])

        row = crossings[::2] // columns
        plot = np.searchsorted(first_row, row, "right") - 1
        own_row = row - first_row[plot]
        first = corner[plot] + step[plot] * (_shift(own_row) + 1j * (own_row + 0.5))
        places = first[span] + (keys - (row * columns)[span]) * step[plot][span]
        return cls(corner, step, first_row, columns, keys, plot[span], places)

    def within(
        self, plot: np.ndarray, centres: np.ndarray, radii: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each disc and point such that the point lies in the disc and in the disc's plot."""
        at, radii = (centres - self.corner[plot]) / self.step[plot], radii / self.step[plot]
        limits = _row_above(at.imag + np.array([-radii, radii]))
        disc, row = runs(*np.clip(limits, 0, np.diff(self.first_row)[plot]))
        half = np.sqrt(np.maximum(radii[disc] ** 2 - (row + 0.5 - at.imag[disc]) ** 2, 0))
        ends = _column_after(at.real[disc] + np.array([-half, half]), row)
        keys = (self.first_row[plot[disc]] + row) * self.columns + ends.clip(0, self.columns)
        chord, point = runs(*np.searchsorted(self.keys, keys))
        return disc[chord], point


def _shift(row: np.ndarray) -> np.ndarray:
    return np.asarray((row * _SHIFT + 0.5) % 1)


def _row_above(y: np.ndarray) -> np.ndarray:
    return np.asarray(np.ceil(y - 0.5), np.int64)


def _column_after(x: np.ndarray, row: np.ndarray) -> np.ndarray:
    return np.asarray(np.ceil(x - _shift(row)), np.int64)
