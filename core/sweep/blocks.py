"""Cuts a site into compact blocks with equally many reference piles."""

from dataclasses import dataclass

import numpy as np
import shapely

MAX_BLOCKS = 20
PILES_PER_BLOCK = 3  # at least


@dataclass(frozen=True)
class SiteBlocks:
    bounds: np.ndarray  # a row for each block: west, south, east, north. They tile the plane.

    @classmethod
    def around(cls, reference: np.ndarray) -> "SiteBlocks":
        count = min(max(len(reference) // PILES_PER_BLOCK, 1), MAX_BLOCKS)
        plane = np.array([-np.inf, -np.inf, np.inf, np.inf])
        return cls(np.array(_cut(_middles(reference), plane, count)))

    def __len__(self) -> int:
        return len(self.bounds)

    def membership(self, shapes: np.ndarray) -> np.ndarray:
        """A row for each shape, with a 1 in the column of the block that holds its middle."""
        xy = _middles(shapes)[:, None]
        inside = (xy >= self.bounds[:, :2]) & (xy < self.bounds[:, 2:])
        return np.asarray(inside.all(axis=2), np.float32)


def _middles(shapes: np.ndarray) -> np.ndarray:
    return np.asarray(shapely.get_coordinates(shapely.centroid(shapes)))


def _cut(xy: np.ndarray, bounds: np.ndarray, count: int) -> list[np.ndarray]:
    """Halve the longer side until there are `count` blocks."""
    if count == 1:
        return [bounds]
    axis = int(np.ptp(xy, axis=0).argmax())
    xy = xy[np.argsort(xy[:, axis])]
    fewer = count // 2
    split = len(xy) * fewer // count
    low, high = bounds.copy(), bounds.copy()
    low[axis + 2] = high[axis] = xy[split - 1 : split + 1, axis].mean()
    return _cut(xy[:split], low, fewer) + _cut(xy[split:], high, count - fewer)
