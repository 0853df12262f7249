"""The measured candidates of one tile. They do not depend on where the tile's edges fall."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..progress import Progress
from ..raster.census import Census, screen
from ..raster.grid import Box, Cells
from ..raster.heights import HeightSource
from .blocks import BlockHeights, Blocks
from .ground import ring_reach
from .groups import rows_of
from .hulls import clipped_hulls
from .mounds import FOOT_RADII, Mounds, find_mounds
from .outlines import trace_outlines
from .rules import KEPT, rejection_reasons
from .settings import DetectionSettings
from .surface import Surface, trusted_part
from .table import Columns, measure_outlines
from .territory import Territory

FIRST_MARGIN_M = 16.0
FIRST_MARGIN_CELLS = 160  # coarse rasters can afford a wider one
OUTWARD = np.array([-1, -1, 1, 1])


@dataclass(frozen=True)
class TileSearch:
    source: HeightSource
    blocks: Blocks
    settings: DetectionSettings
    outlines_rejected: bool  # if not, a rejected candidate has measures but no geometry

    def __call__(self, tile: Box, progress: Progress) -> tuple[Columns | None, Census]:
        """The candidates whose peaks lie in the tile, which is given in blocks."""
        blocks, grid = self.blocks, self.source.grid
        margins = np.full(4, max(FIRST_MARGIN_M, FIRST_MARGIN_CELLS * grid.resolution))
        heights = self.source.read(blocks.to_cells(self._window(tile, margins)), progress)
        cells = blocks.to_cells(tile)
        census = screen(heights, cells)
        summary = blocks.summarise(heights)

        # Widen each side's margin until no mound that matters is cut there.
        widest = 3 * self.settings.max_span
        while True:
            progress.check()
            surface = Surface.of(summary, blocks, self.settings.max_height)
            mounds, territory = find_mounds(surface, blocks, self.settings.max_height, cells)
            cut_sides = self._cut_sides(mounds, summary.box)
            narrow = cut_sides.any(axis=0) & (margins < widest)
            if not narrow.any():
                break
            margins[narrow] = np.minimum(2 * margins[narrow], widest)
            summary = self._widened(summary, self._window(tile, margins), progress)

        is_cut = cut_sides.any(axis=1)
        span = (mounds.bounds[:, 2:] - mounds.bounds[:, :2]) * grid.cell
        owned = cells.holds(*mounds.peak.T)
        usable = ~is_cut & (span.max(axis=1) <= self.settings.max_span + 2)
        if not np.any(owned & usable):
            return None, census
        return self._measure(
            rows_of(mounds, usable), owned[usable], territory, heights, progress
        ), census

    def _measure(
        self,
        mounds: Mounds,
        owned: np.ndarray,
        territory: Territory,
        heights: Cells,
        progress: Progress,
    ) -> Columns | None:
        grid = self.source.grid
        needed = Box.around(self._reach(mounds)).within(grid.box)
        if needed.within(heights.box) != needed:
            heights = self.source.read(needed, progress, known=heights)
            screen(heights)
        progress.check()
        outlines = trace_outlines(mounds, territory, heights, grid)
        traced = ~shapely.is_missing(outlines)
        outlines, peaks, wanted = (
            outlines[traced],
            mounds.peak[traced],
            np.flatnonzero(owned[traced]),
        )
        if not len(wanted):
            return None
        progress.check()
        hulls, smooth = shapely.convex_hull(outlines), self.settings.smooth
        delivered = clipped_hulls(outlines, hulls, wanted) if smooth else outlines[wanted]
        progress.check()
        table = measure_outlines(
            delivered, outlines[wanted], hulls[wanted], heights, grid, self.settings.max_height
        )
        if not self.outlines_rejected:  # in forest they would take most of the memory
            delivered[rejection_reasons(table, self.settings) != KEPT] = None
        return table | {"geometry": grid.to_map(delivered), "peak": grid.map_points(peaks[wanted])}

    def _window(self, tile: Box, margins_m: np.ndarray) -> Box:
        """In blocks. The margins are those of the left, top, right and bottom."""
        steps = [self.blocks.spanning(metres)[side % 2] for side, metres in enumerate(margins_m)]
        return Box(*(tile + OUTWARD * steps).tolist()).within(self.blocks.box)

    def _widened(self, summary: BlockHeights, window: Box, progress: Progress) -> BlockHeights:
        """Only the blocks are kept, so a wide margin on fine cells costs little memory."""
        parts = [summary]
        for strip in window.without(summary.box):
            for band in self.source.bands(self.blocks.to_cells(strip), self.blocks.cells[1]):
                heights = self.source.read(band, progress)
                screen(heights)
                parts.append(self.blocks.summarise(heights))
        return BlockHeights.joined(parts)

    def _reach(self, mounds: Mounds) -> np.ndarray:
        """The bounds of every cell that is looked at to outline and measure each mound."""
        ring = ring_reach(self.source.grid)
        rays = mounds.waist.scaled(float(FOOT_RADII[-1])).bounds(ring)
        # The ellipse of an outline may stand out beyond the outline.
        spare = (mounds.bounds[:, 2:] - mounds.bounds[:, :2]) / 4 + ring
        low = np.minimum(rays[:, :2], mounds.bounds[:, :2] - spare)
        return np.hstack([low, np.maximum(rays[:, 2:], mounds.bounds[:, 2:] + spare)])

    def _cut_sides(self, mounds: Mounds, window: Box) -> np.ndarray:
        """For each mound and side: whether it could be different in a window larger there."""
        trusted = self.blocks.to_cells(trusted_part(window, self.blocks).grown(-2, -2))
        beyond = (mounds.bounds - trusted) * OUTWARD > 0
        beyond |= (self._reach(mounds) - self.blocks.to_cells(window)) * OUTWARD > 0
        return np.asarray(beyond & (np.array(window) != self.blocks.box))
