"""Bins one tile's points: the highest in each cell, and the lows that the ground is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..progress import Progress
from ..raster.grid import Box
from .lows import BAND_M, LAYERS, centroids
from .sorting import Parcel
from .store import TileStore

VOXEL_M = 2.0
FEWEST_IN_COMPANY = 4  # in a point's voxel and the 26 around it, itself included
MOST_LEVELS = 1000


class Binned(NamedTuple):
    box: Box | None  # the cells that hold points
    kept: int
    ground: int


@dataclass(frozen=True)
class Binner:
    tops: TileStore
    lows: TileStore
    tile_m: float

    def __call__(self, parcels: list[Parcel], progress: Progress) -> Binned:
        side, coarse = self.tops.width, self.lows.width
        voxels = _Voxels(parcels, self.tile_m, progress)
        top = np.full(side * side, -np.inf, np.float32)
        lowest = np.full((self.lows.layers // LAYERS, coarse * coarse), np.inf, np.float32)
        kept = classed = 0
        for points, ground in voxels.accompanied():
            np.maximum.at(top, _cells(points, side), points[2])
            for layer, chosen in zip(lowest, _selections(points, ground), strict=False):
                np.minimum.at(layer, _cells(chosen, coarse), chosen[2])
            kept, classed = kept + len(ground), classed + int(np.count_nonzero(ground))
        if not kept:
            return Binned(None, 0, 0)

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
        top = top.reshape(side, side)
        seen = np.isfinite(top)
        self.tops.write(_tile(x, y, side), np.where(seen, top, np.nan))
        columns, rows = (np.flatnonzero(seen.any(axis)).tolist() for axis in (0, 1))
        left, up = x * side, y * side
        box = Box(left + columns[0], up + rows[0], left + columns[-1] + 1, up + rows[-1] + 1)
        return Binned(box, kept, classed)


class _Voxels:
    """Finds the points that float alone, such as birds and false matches, by counting."""

    def __init__(self, parcels: list[Parcel], tile_m: float, progress: Progress) -> None:
        self.parcels, self.progress = parcels, progress
        self.side = max(round(tile_m / VOXEL_M), 1)
        self.floor = min(parcel.bounds[2] for parcel in parcels)
        levels = int((max(parcel.bounds[5] for parcel in parcels) - self.floor) / VOXEL_M) + 2
        self.levels = min(levels, MOST_LEVELS)
        counts = np.zeros(self.levels * self.side**2, np.int64)
        for points, _ in self._read():
            counts += np.bincount(self._keys(points), minlength=len(counts))
        company = np.minimum(counts, FEWEST_IN_COMPANY).astype(np.uint8)
        company = company.reshape(self.levels, self.side, self.side)
        for axis, mode in enumerate(("wrap", "constant", "constant")):
            company = ndimage.correlate1d(company, [1, 1, 1], axis, mode=mode)
        self.alone = (company.ravel() < FEWEST_IN_COMPANY) & (counts > 0)

    def accompanied(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for points, ground in self._read():
            if self.alone.any() and (drop := self.alone[self._keys(points)] & ~ground).any():
                points, ground = points.compress(~drop, 1), ground[~drop]
            yield points, ground

    def _read(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for parcel in self.parcels:
            self.progress.check()
            yield parcel.read()

    def _keys(self, points: np.ndarray) -> np.ndarray:
        level = ((points[2] - self.floor) / VOXEL_M).astype(np.int32)
        if self.levels == MOST_LEVELS:  # wrapped, so that a wild elevation costs no memory
            level %= MOST_LEVELS
        return np.asarray(level * self.side**2 + _cells(points, self.side))


def _selections(points: np.ndarray, ground: np.ndarray) -> Iterator[np.ndarray]:
    yield points
    yield points.compress(ground, 1)


def _cells(points: np.ndarray, side: int) -> np.ndarray:
    x, y = (points[:2] * np.float32(side)).astype(np.int32)
    return np.asarray(y * side + x, np.intp)


def _low_sums(points: np.ndarray, lowest: np.ndarray, side: int) -> np.ndarray:
    cells = _cells(points, side)
    rise = points[2] - lowest[cells]
    low = np.flatnonzero(rise <= BAND_M)
    places = points[:2].take(low, 1) * np.float32(side)
    weights = (None, rise[low], *(places - np.floor(places) - 0.5))
    return np.array([np.bincount(cells[low], weight, side * side) for weight in weights])


def _tile(x: int, y: int, side: int) -> Box:
    return Box(x * side, y * side, (x + 1) * side, (y + 1) * side)
