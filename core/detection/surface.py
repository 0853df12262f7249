"""The surface on which mounds are sought: the highest cell of each block of about half a metre.

It is what a coarser flight would have given, so one set of rules serves every cell size.
"""

from dataclasses import dataclass

import numpy as np

from ..raster.grid import Box, Cells, Grid

BLOCK_M = 0.5
SMOOTHING_M = 0.3
FLOOR_REACH_M = 4.0
RELIEF_M = 0.1  # the study's lowest cell of a pile
NEVER_GROUND_M = 1.5
CROWN_STEP_M = 2.0
# A paraboloid this many times the maximum height has half its area above that height.
CEILING = 2.0


@dataclass(frozen=True)
class Blocks:
    """How cells group into blocks, counted from the raster's first cell."""

    cells: tuple[int, int]  # along x and y
    metres: tuple[float, float]
    box: Box  # the whole raster, in blocks

    @classmethod
    def of(cls, grid: Grid) -> "Blocks":
        x, y = (max(int(BLOCK_M * 1.02 / side), 1) for side in grid.cell)
        box = Box(0, 0, -(-grid.box.right // x), -(-grid.box.bottom // y))
        return cls((x, y), (x * grid.cell[0], y * grid.cell[1]), box)

    def spanning(self, metres: float) -> tuple[int, int]:
        x, y = (int(np.ceil(metres / side - 0.02)) for side in self.metres)
        return x, y

    @property
    def reach(self) -> tuple[int, int]:
        """How far, in blocks, a block's place in a mound depends on the surface around it."""
        x, y = self.spanning(FLOOR_REACH_M)
        return x + 4, y + 4

    def highest(self, heights: Cells) -> Cells:
        """Each block's highest cell; 0 where it has none. The box starts on a block's corner."""
        x, y = self.cells
        tops = np.nan_to_num(_every(_every(heights.values, y).T, x).T, nan=0.0)
        left, top = heights.box.left // x, heights.box.top // y
        box = Box(left, top, left + tops.shape[1], top + tops.shape[0])
        return Cells(np.ascontiguousarray(tops), box)


@dataclass(frozen=True)
class Surface:
    tops: Cells
    smooth: np.ndarray  # crowns left out
    raised: np.ndarray  # stands above the ground nearby, and is not a crown

    @classmethod
    def of(cls, tops: Cells, blocks: Blocks, max_height: float) -> "Surface":
        z = tops.values
        is_cliff = z - _lowest_within(z, (1, 1)) > CROWN_STEP_M * max(max(blocks.metres), 0.5) / 0.5
        open_sky = ~((z > CEILING * max_height) | ((z > max_height) & is_cliff))
        weight = _blurred(open_sky.astype(np.float32), blocks)
        smooth = _blurred(z * open_sky, blocks) / np.maximum(weight, np.float32(1e-6))
        floor = _lowest_within(np.where(open_sky, smooth, z), blocks.spanning(FLOOR_REACH_M))
        raised = open_sky & ((z - floor > RELIEF_M) | (z > NEVER_GROUND_M))
        return cls(tops, smooth, raised)


def _every(values: np.ndarray, count: int) -> np.ndarray:
    """The maximum of every `count` rows, ignoring NaN."""
    highest = values[::count].copy(order="K")
    for first in range(1, count):
        rows = values[first::count]
        np.fmax(highest[: len(rows)], rows, out=highest[: len(rows)])
    return highest


def _blurred(values: np.ndarray, blocks: Blocks) -> np.ndarray:
    for metres in blocks.metres[::-1]:
        side = np.float32(min((SMOOTHING_M / metres) ** 2 / 2, 0.25))
        beside = np.zeros_like(values)
        beside[1:] = values[:-1]
        beside[:-1] += values[1:]
        values = (values * (1 - 2 * side) + beside * side).T
    return values


def _lowest_within(values: np.ndarray, reach: tuple[int, int]) -> np.ndarray:
    """A minimum filter by doubling shifts, several times faster than scipy's."""
    for wanted in reach[::-1]:
        covered = 0
        while covered < wanted:
            step = min(covered + 1, wanted - covered)
            lowest = values.copy(order="K")
            np.minimum(lowest[step:], values[:-step], out=lowest[step:])
            np.minimum(lowest[:-step], values[step:], out=lowest[:-step])
            values, covered = lowest, covered + step
        values = values.T
    return values
