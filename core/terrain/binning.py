"""Bins one tile's points: the highest in each cell, and the lows that the ground is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..progress import Progress
from ..raster.grid import Box
from .lows import BAND_M, LAYERS, centroids
from .noise import Voxels
from .sorting import Parcel, cells_of
from .store import TileStore
from .tops import places_of, raise_tops


class Binned(NamedTuple):
    box: Box | None  # the cells that hold points
    kept: int


@dataclass(frozen=True)
class Binner:
    tops: TileStore
    places: TileStore  # of the tops in their cells
    lows: TileStore
    tile_m: float

    def __call__(self, parcels: list[Parcel], progress: Progress) -> Binned:
        side, coarse = self.tops.width, self.lows.width
        voxels = Voxels(parcels, self.tile_m, progress)
        top = np.full(side * side, -np.inf)
        lowest = np.full((self.lows.layers // LAYERS, coarse * coarse), np.inf, np.float32)
        kept = 0
        for points, ground in voxels.accompanied():
            raise_tops(top, points, side)
            for layer, chosen in zip(lowest, _selections(points, ground), strict=False):
                np.minimum.at(layer, cells_of(chosen, coarse), chosen[2])
            kept += len(ground)
        if not kept:
            return Binned(None, 0)

        sums = np.zeros((len(lowest), 1 + LAYERS, coarse * coarse))
        for points, ground in voxels.accompanied():
            for total, layer, chosen in zip(
                sums, lowest, _selections(points, ground), strict=False
            ):
                total += _low_sums(chosen, layer, coarse)
        lows = [
            centroids(low, total[0], total[1:]) for low, total in zip(lowest, sums, strict=True)
        ]
        x, y = parcels[0].tile
        self.lows.write(_tile(x, y, coarse), np.reshape(lows, (-1, coarse, coarse)))
        seen = np.isfinite(top).reshape(side, side)
        self.tops.write(_tile(x, y, side), np.where(seen, top.reshape(side, side), np.nan))
        self.places.write(_tile(x, y, side), places_of(top).reshape(side, side))
        columns, rows = (np.flatnonzero(seen.any(axis)).tolist() for axis in (0, 1))
        left, up = x * side, y * side
        box = Box(left + columns[0], up + rows[0], left + columns[-1] + 1, up + rows[-1] + 1)
        return Binned(box, kept)


def _selections(points: np.ndarray, ground: np.ndarray) -> Iterator[np.ndarray]:
    yield points
    yield points.compress(ground, 1)


def _low_sums(points: np.ndarray, lowest: np.ndarray, side: int) -> np.ndarray:
    cells = cells_of(points, side)
    rise = points[2] - lowest[cells]
    low = np.flatnonzero(rise <= BAND_M)
    places = points[:2].take(low, 1) * np.float32(side)
    weights = (None, rise[low], *(places - np.floor(places) - 0.5))
    return np.array([np.bincount(cells[low], weight, side * side) for weight in weights])


def _tile(x: int, y: int, side: int) -> Box:
    return Box(x * side, y * side, (x + 1) * side, (y + 1) * side)
