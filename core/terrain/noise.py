"""Drops the noise that no class marks."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..progress import Progress
from .sorting import Parcel, cells_of

VOXEL_M = 2.0
FEWEST_IN_COMPANY = 4  # in a point's voxel and the 26 around it, itself included
MOST_RELIEF_M = 1000.0


class Voxels:
    """Finds the points that float alone, such as birds and false matches, by counting."""

    def __init__(self, parcels: list[Parcel], tile_m: float, progress: Progress) -> None:
        self.parcels, self.progress = parcels, progress
        self.side = max(round(tile_m / VOXEL_M), 1)
        low, high = min(p.bounds[2] for p in parcels), max(p.bounds[5] for p in parcels)
        if high - low > MOST_RELIEF_M:  # so that a wild elevation costs no memory
            middle = float(np.median(max(parcels, key=lambda p: p.size).read()[0][2]))
            low, high = max(low, middle - MOST_RELIEF_M), min(high, middle + MOST_RELIEF_M)
        # The first and last levels take what lies beyond, and always count as alone.
        self.floor, self.levels = low - 1.5 * VOXEL_M, int((high - low) / VOXEL_M) + 4
        counts = np.zeros(self.levels * self.side**2, np.int64)
        for points, _ in self._read():
            counts += np.bincount(self._keys(points), minlength=len(counts))
        company = np.minimum(counts, FEWEST_IN_COMPANY).astype(np.uint8)
        company = company.reshape(self.levels, self.side, self.side)
        for axis in range(3):
            company = ndimage.correlate1d(company, [1, 1, 1], axis, mode="constant")
        company[[0, -1]] = 0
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
        level = np.clip((points[2] - self.floor) / VOXEL_M, 0, self.levels - 1).astype(np.int32)
        return np.asarray(level * self.side**2 + cells_of(points, self.side))
