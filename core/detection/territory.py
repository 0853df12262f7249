"""Which mound each cell may belong to. No cell has two, so outlines cannot overlap."""

from dataclasses import dataclass

import numpy as np

from ..raster.grid import Cells
from .blocks import Blocks
from .surface import Surface, lowest_within


@dataclass(frozen=True)
class Territory:
    labels: Cells
    contested: Cells  # blocks beside another mound's
    smooth: Cells
    blocks: Blocks

    @classmethod
    def of(cls, labels: np.ndarray, surface: Surface, blocks: Blocks) -> "Territory":
        """A free block beside a mound may hold its rim, and goes to its highest neighbour."""
        level = np.rint(surface.smooth * 100).astype(np.int64) + 10_000
        claims = -lowest_within(np.where(labels > 0, -(level << 32 | labels), 0), (1, 1))
        widened = np.where(labels > 0, labels, claims.astype(np.int32))
        least = lowest_within(np.where(labels > 0, labels, labels.size), (1, 1))
        contested = least < -lowest_within(-labels, (1, 1))
        box = surface.tops.box
        return cls(Cells(widened, box), Cells(contested, box), Cells(surface.smooth, box), blocks)

    def owners(self, x: np.ndarray, y: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The label of each cell in a stack of patches. Only the `wanted` ones are exact."""
        x, y = self.blocks.position(x + 0.5, y + 0.5)
        column, row = np.floor(x).astype(np.intp), np.floor(y).astype(np.intp)
        owner = self.labels.at(column, row)
        if self.blocks.cells != (1, 1):
            # Between two mounds, a step uphill finds the valley more finely than blocks can.
            cells = np.nonzero(wanted & self.contested.at(column, row))
            x, y = x[cells[0], 0, cells[2]], y[cells[0], cells[1], 0]
            height = self.smooth.between
            dx, dy = (
                height(x + 0.5, y) - height(x - 0.5, y),
                height(x, y + 0.5) - height(x, y - 0.5),
            )
            step = 0.9 / np.maximum(np.hypot(dx, dy), 1e-6)
            uphill = self.labels.at(*np.floor([x + dx * step, y + dy * step]).astype(np.intp))
            owner[cells] = np.where(uphill > 0, uphill, owner[cells])
        return owner
