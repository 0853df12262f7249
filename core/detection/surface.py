"""The surface on which mounds are sought: smoothed, with crowns and level ground left out."""

from dataclasses import dataclass

import numpy as np

from ..raster.grid import Box, Cells
from .blocks import BlockHeights, Blocks

SMOOTHING_M = 0.25
FLOOR_REACH_M = 4.0
RELIEF_M = 0.1  # the study's lowest cell of a pile
NEVER_GROUND_M = 1.5
BULK_REACH_M = 1.0
HIGHEST_FLOOR_M = 0.8  # a floor above this is the inside of a large pile
CROWN_STEP_M = 2.0
# A paraboloid this many times the maximum height has half its area above that height.
CEILING = 2.0


def trusted_part(window: Box, blocks: Blocks) -> Box:
    """The blocks whose surface does not depend on heights outside the window."""
    x, y = blocks.spanning(FLOOR_REACH_M)
    inner = window.grown(-x - 2, -y - 2)
    return Box(*np.where(np.equal(window, blocks.box), window, inner).tolist())


@dataclass(frozen=True)
class Surface:
    tops: Cells
    smooth: np.ndarray  # crowns left out
    raised: np.ndarray  # stands above the ground nearby, and is not a crown
    bulk: np.ndarray  # the height that the surface keeps for a metre around

    @classmethod
    def of(cls, heights: BlockHeights, blocks: Blocks, max_height: float) -> "Surface":
        z = heights.tops
        is_cliff = z - lowest_within(z, (1, 1)) > CROWN_STEP_M * max(max(blocks.metres), 0.5) / 0.5
        open_sky = ~((z > CEILING * max_height) | ((z > max_height) & is_cliff))
        weight = _blurred(open_sky.astype(np.float32), blocks)
        smooth = _blurred(heights.means * open_sky, blocks) / np.maximum(weight, np.float32(1e-6))
        floor = lowest_within(np.where(open_sky, smooth, z), blocks.spanning(FLOOR_REACH_M))
        kept = lowest_within(smooth * open_sky, blocks.spanning(BULK_REACH_M))
        stands = (z - floor > RELIEF_M) & (heights.means - floor > RELIEF_M / 3)
        raised = np.zeros(z.shape, bool)
        trusted = trusted_part(heights.box, blocks).slices_in(heights.box)
        raised[trusted] = (open_sky & (stands | (z > NEVER_GROUND_M)))[trusted]
        return cls(Cells(z, heights.box), smooth, raised, kept - np.minimum(floor, HIGHEST_FLOOR_M))


def _blurred(values: np.ndarray, blocks: Blocks) -> np.ndarray:
    for metres in blocks.metres[::-1]:
        side = np.float32(min((SMOOTHING_M / metres) ** 2 / 2, 0.25))
        beside = np.zeros_like(values)
        beside[1:] = values[:-1]
        beside[:-1] += values[1:]
        values = (values * (1 - 2 * side) + beside * side).T
    return values


def lowest_within(values: np.ndarray, reach: tuple[int, int]) -> np.ndarray:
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
