"""The mounds of one window: their blocks, their peaks and how far out their feet lie."""

from dataclasses import dataclass

import numpy as np
import shapely

from ..raster.grid import Box
from .blocks import Blocks
from .ellipses import Ellipses
from .groups import group_max, group_min, quantile
from .surface import Surface
from .territory import Territory
from .watershed import split_into_mounds

MIN_RELIEF_M = 0.2
# In radii of the mound at half its height. A dome's foot lies at 1.4, a cone's at 2.
FOOT_RADII = np.arange(1.25, 2.8, 0.25, dtype=np.float32)
# The foot is where the flank flattens to this share of the mound's height per radius.
FOOT_SLOPE = 0.2


@dataclass(frozen=True)
class Mounds:
    """One row to a mound, in the order of their peaks. Positions are in cell space."""

    label: np.ndarray  # its value in the territory map
    peak: np.ndarray  # (n, 2): the middle of its highest block
    top: np.ndarray  # its highest cell, in metres
    bounds: np.ndarray  # (n, 4): its territory
    centre: np.ndarray
    waist_axes: np.ndarray  # the ellipse at half its height
    foot_radius: np.ndarray  # in waists

    @property
    def waist(self) -> Ellipses:
        return Ellipses(self.centre, self.waist_axes)

    @property
    def foot(self) -> Ellipses:
        return self.waist.scaled(self.foot_radius)


def find_mounds(
    surface: Surface, blocks: Blocks, max_height: float, tile: Box
) -> tuple[Mounds, Territory]:
    """The mounds that matter to a tile of cells, and a map of the blocks that each may claim."""
    members, peak_of = split_into_mounds(surface)
    peaks = members[members == peak_of]
    labels = np.zeros(surface.raised.shape, np.int32)
    labels.flat[peaks] = np.arange(len(peaks))
    owner = labels.take(peak_of).astype(np.intp)

    z, smooth = surface.tops.values.take(members), surface.smooth.take(members)
    count = len(peaks)
    top, base = group_max(z, owner, count), group_min(smooth, owner, count)
    # A speck one block wide has no base of its own to stand above.
    is_mound = (top - np.minimum(base, top / 2) >= MIN_RELIEF_M) & (
        group_min(z, owner, count) <= max_height
    )
    label = np.cumsum(is_mound, dtype=np.int32) * is_mound
    labels.put(members, label.take(owner))

    box, size = surface.tops.box, np.array(blocks.cells)
    origin = (np.array([box.left, box.top]) + 0.5) * size - blocks.overhang

    def middles(flat: np.ndarray) -> np.ndarray:
        row, column = np.divmod(flat, labels.shape[1])
        return np.stack([column * size[0] + origin[0], row * size[1] + origin[1]])

    xy, peak = middles(members), middles(peaks).T
    low = np.column_stack([group_min(axis, owner, count) for axis in xy]) - 1.5 * size
    high = np.column_stack([group_max(axis, owner, count) for axis in xy]) + 1.5 * size
    bounds = np.hstack([low, high])
    matters = is_mound.copy()
    matters[is_mound] = _beside(bounds[is_mound], tile.holds(*peak[is_mound].T))

    kept = np.flatnonzero(matters.take(owner))
    owner = (np.cumsum(matters) - 1).take(owner.take(kept))
    xy, smooth = xy.take(kept, axis=1), smooth.take(kept)
    crest, base = surface.smooth.take(peaks[matters]), base[matters]
    for _ in range(2):  # the second time, above the ground that the first one found
        weight = smooth - np.minimum((crest + base) / 2, crest - 0.01).take(owner)
        above = np.flatnonzero(weight > 0)
        waist = _waists(xy.take(above, axis=1), weight[above], owner[above], len(crest), size)
        foot_radius, base = _feet(waist, crest, surface, blocks)
    label, peak, top, bounds = (values[matters] for values in (label, peak, top, bounds))
    mounds = Mounds(label, peak, top, bounds, waist.centre, waist.axes, foot_radius)
    return mounds, Territory.of(labels, surface, blocks)


def _beside(bounds: np.ndarray, owned: np.ndarray) -> np.ndarray:
    """The owned mounds, and those that could clip their hulls."""
    matters = owned.copy()
    if not owned.all():
        boxes = shapely.box(*bounds.T)
        near, _ = shapely.STRtree(boxes[owned]).query(boxes[~owned])
        matters[np.flatnonzero(~owned)[near]] = True
    return matters


def _waists(
    xy: np.ndarray, weight: np.ndarray, owner: np.ndarray, count: int, block: np.ndarray
) -> Ellipses:
    total = np.bincount(owner, weight, count)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values * weight, count) / total

    centre = np.stack([mean(xy[0]), mean(xy[1])])
    dx, dy = xy - centre.take(owner, axis=1)
    # Weighted by height, a dome of radius r has a variance of r^2 / 6.
    xx, yy = mean(dx * dx) + block[0] ** 2 / 24, mean(dy * dy) + block[1] ** 2 / 24
    return Ellipses.from_spread(centre.T, 6 * xx, 6 * mean(dx * dy), 6 * yy)


def _feet(
    waist: Ellipses, crest: np.ndarray, surface: Surface, blocks: Blocks
) -> tuple[np.ndarray, np.ndarray]:
    """The radius at which each mound meets the ground, and the level there."""
    points = waist.spokes(12)[:, :, None] * FOOT_RADII[:, None] + waist.centre[..., None, None]
    x, y = np.floor(blocks.position(points[:, 0], points[:, 1])).astype(np.intp)
    profile = quantile(surface.tops.at(x, y), 0.4)
    relief = np.maximum(crest - profile.min(axis=1), 0)
    knee = np.argmin(profile + FOOT_SLOPE * relief[:, None] * FOOT_RADII, axis=1)
    return FOOT_RADII[knee], profile[np.arange(len(knee)), knee]
