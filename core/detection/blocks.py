"""Cells grouped into blocks of about half a metre, on which mounds are sought.

The blocks show what a coarser flight would have, so one set of rules serves every cell size.
"""

from dataclasses import dataclass

import numpy as np

from ..raster.grid import Box, Cells, Grid

BLOCK_M = 0.5


@dataclass(frozen=True)
class BlockHeights:
    """Missing cells count as 0."""

    box: Box
    tops: np.ndarray
    means: np.ndarray

    @classmethod
    def joined(cls, parts: list["BlockHeights"]) -> "BlockHeights":
        """The parts must fill a box."""
        box = Box.around(np.array([part.box for part in parts]))
        tops, means = np.empty((2, *box.shape), np.float32)
        for part in parts:
            place = part.box.slices_in(box)
            tops[place], means[place] = part.tops, part.means
        return cls(box, tops, means)


@dataclass(frozen=True)
class Blocks:
    cells: tuple[int, int]  # along x and y
    metres: tuple[float, float]
    overhang: tuple[int, int]  # cells of the first block that lie before the raster
    box: Box  # the whole raster, in blocks

    @classmethod
    def of(cls, grid: Grid) -> "Blocks":
        """Blocks line up with the map's origin, so cropping the raster does not move them."""
        x, y = (max(int(BLOCK_M * 1.02 / side), 1) for side in grid.cell)
        column, row = grid.cell_points(np.zeros((1, 2)))[0]
        left, top = -round(column + 0.01) % x, -round(row + 0.01) % y
        box = Box(0, 0, -(-(grid.box.right + left) // x), -(-(grid.box.bottom + top) // y))
        return cls((x, y), (x * grid.cell[0], y * grid.cell[1]), (left, top), box)

    def spanning(self, metres: float) -> tuple[int, int]:
        x, y = (int(np.ceil(metres / side - 0.02)) for side in self.metres)
        return x, y

    def to_cells(self, box: Box) -> Box:
        return Box(*(np.multiply(box, self.cells * 2) - self.overhang * 2).tolist())

    def covering(self, cells: Box) -> Box:
        return Box.around(np.add([cells], self.overhang * 2) / (self.cells * 2))

    def position(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points of cell space, measured in blocks."""
        return (x + self.overhang[0]) / self.cells[0], (y + self.overhang[1]) / self.cells[1]

    def summarise(self, heights: Cells) -> BlockHeights:
        box = self.covering(heights.box)
        whole = self.to_cells(box)
        (x, y), values = self.cells, heights.values
        left, top = heights.box.left - whole.left, heights.box.top - whole.top
        tops = np.full((box.shape[0], whole.shape[1]), -np.inf, np.float32)
        sums = np.zeros_like(tops)
        columns = slice(left, left + values.shape[1])
        for first in range(y):
            rows = values[first::y]
            rows = np.where(np.isnan(rows), 0, rows)
            start = int(first + top >= y)
            part = np.s_[start : start + len(rows), columns]
            np.maximum(tops[part], rows, out=tops[part])
            sums[part] += rows
        top_of_block, sum_of_block = tops[:, ::x].copy(), sums[:, ::x].copy()
        for first in range(1, x):
            np.maximum(top_of_block, tops[:, first::x], out=top_of_block)
            sum_of_block += sums[:, first::x]
        across = np.bincount(np.arange(left, left + values.shape[1]) // x)
        down = np.bincount(np.arange(top, top + values.shape[0]) // y)
        cells = np.outer(down, across).astype(np.float32)
        return BlockHeights(box, top_of_block, sum_of_block / cells)
