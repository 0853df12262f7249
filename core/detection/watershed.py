"""Splits the raised blocks into mounds: one for each peak that stands clear of its neighbours.

The result equals that of joining basins one saddle at a time, from the highest down. So a mound
that lies wholly inside a window is the same whatever lies outside it.
"""

import numpy as np

from ..raster.census import LOWEST_M
from .surface import Surface

# A peak stands clear if the saddle lies this share of its height below it, within these limits.
CLEAR_SHARE = 0.14
CLEAR_MM = (150, 1000)
# A broad saddle joins the humps of one large pile, so it counts as higher than it is: by this
# share of its bulk, beyond the bulk that grass and brush have.
BROAD_SHARE, BRUSH_M = 0.6, 0.5

_DATUM_MM = 1 - int(LOWEST_M) * 1000  # keeps every level above the 0 of unraised blocks
_LEVEL_BITS, _INDEX_BITS = 18, 27


def split_into_mounds(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each raised block, and the flat index of its mound's peak."""
    blocks = np.flatnonzero(surface.raised)
    rows, columns = surface.raised.shape
    padded = blocks + 2 * (blocks // columns) + columns + 3
    level = np.rint(surface.smooth.take(blocks) * 1000).astype(np.int64) + _DATUM_MM
    # One number orders the blocks by level and then by position, and names the block.
    rank = level << _INDEX_BITS | np.arange(len(blocks))
    ranks = np.zeros((rows + 2) * (columns + 2), np.int64)
    ranks[padded] = rank
    forward = (1, columns + 1, columns + 2, columns + 3)

    uphill = rank.copy()
    for step in forward:
        np.maximum(uphill, ranks.take(padded + step), out=uphill)
        np.maximum(uphill, ranks.take(padded - step), out=uphill)
    summit = _roots(_index(uphill))

    pairs = []
    for step in forward:
        beside = ranks.take(padded + step)
        crossing = np.flatnonzero((beside > 0) & (summit != summit.take(_index(beside))))
        pairs.append((crossing, _index(beside[crossing])))
    one, other = np.concatenate(pairs, axis=1)
    bulk = surface.bulk.take(blocks)
    as_saddle = level + np.rint(BROAD_SHARE * 1000 * np.maximum(bulk - BRUSH_M, 0)).astype(np.int64)
    return blocks, blocks[_join_humps(summit, rank, as_saddle, one, other)]


def _join_humps(
    summit: np.ndarray, rank: np.ndarray, as_saddle: np.ndarray, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """Join each peak that does not stand clear to the neighbour across its highest saddle."""
    is_peak = summit == np.arange(len(summit))
    basin = (np.cumsum(is_peak) - 1)[summit]
    top = rank[is_peak]
    levels = as_saddle[one], as_saddle[other]
    saddle = (np.minimum(*levels) << _LEVEL_BITS | np.maximum(*levels)) << _INDEX_BITS
    left, right = basin[one], basin[other]
    mound = own = np.arange(len(top))
    while len(saddle):
        best = np.zeros(len(top), np.int64)
        numbered = saddle | np.arange(len(saddle))
        for side in (left, right):
            np.maximum.at(best, side, numbered)
        height = top >> _INDEX_BITS
        depth = height - (best >> (_LEVEL_BITS + _INDEX_BITS))
        is_hump = (best > 0) & (depth < np.clip(CLEAR_SHARE * (height - _DATUM_MM), *CLEAR_MM))
        humps = np.flatnonzero(is_hump)
        if not len(humps):
            break
        crossing = _index(best[humps])
        target = own.copy()
        target[humps] = left[crossing] + right[crossing] - humps
        target = _roots(np.where((target[target] == own) & (own < target), own, target))
        np.maximum.at(top, target[humps], top[humps])
        mound, left, right = target.take(mound), target.take(left), target.take(right)
        # A clear peak stays clear, so a saddle between two of them has no more to say.
        live = np.flatnonzero((left != right) & (is_hump.take(left) | is_hump.take(right)))
        left, right, saddle = left.take(live), right.take(live), saddle.take(live)
    return _index(top[mound])[basin]


def _index(rank: np.ndarray) -> np.ndarray:
    return rank & (1 << _INDEX_BITS) - 1


def _roots(parent: np.ndarray) -> np.ndarray:
    while not np.array_equal(grandparent := parent.take(parent), parent):
        parent = grandparent
    return parent
