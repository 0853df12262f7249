"""Polygons along cell edges, for a whole stack of patches at once.

GDAL's polygonizer gives the same rings, but builds a Python tuple for every corner while it
holds the interpreter's lock.
"""

import numpy as np
import shapely


def trace_bodies(bodies: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which patches hold a body, and its polygon. A body's cells join by their sides."""
    _, height, width = bodies.shape
    cells = bodies.ravel()
    # The four cells around each vertex. Patches have empty rims, so rows may wrap.
    nw, ne, sw, se = cells[: -width - 1], cells[1:-width], cells[width:-1], cells[width + 1 :]
    pinch = (nw == se) & (ne == sw) & (nw != ne)
    turns = np.flatnonzero((nw ^ ne ^ sw ^ se) | pinch)
    vertex = np.repeat(turns, 1 + pinch[turns])
    if not len(vertex):
        return np.empty(0, np.intp), np.empty(0, object)
    row, column = np.divmod(vertex + width + 1, width)

    # Corners pair off along each row and each column. Where two cells meet at a point, the
    # rings turn around the empty cells, which keeps a hole's ring apart from the outer one.
    own = np.arange(len(vertex))
    is_first = np.diff(vertex, prepend=-1) > 0
    goes_down = pinch[vertex] & (nw[vertex] == is_first)
    by_column = np.argsort((column * len(cells) + row) * 2 + goes_down)
    along_column = np.empty_like(own)
    along_column[by_column] = by_column[own ^ 1]
    # Walk with the body on the right: eastward where it lies below the edge.
    leaves_by_row = se[vertex[own & ~1]] == (own % 2 == 0)
    following = np.where(leaves_by_row, own ^ 1, along_column)

    ring, steps = _cycles(following)
    order = np.lexsort((-steps, ring))
    patch, row = np.divmod(row[order], height)
    xy = np.column_stack([column[order], row]) + corners[patch]
    starts_ring = np.diff(ring[order], prepend=-1) > 0
    rings = shapely.linearrings(xy.astype(float), indices=np.cumsum(starts_ring) - 1)
    traced, polygon = np.unique(patch[starts_ring], return_inverse=True)
    return traced, shapely.polygons(rings, indices=polygon)


def _cycles(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest index on each corner's ring, and the number of steps to it, by doubling."""
    best = np.arange(len(following), dtype=np.int64) << 32
    span = 1
    while not np.array_equal(lower := np.minimum(best, best[following] + span), best):
        best, following, span = lower, following[following], 2 * span
    return best >> 32, best & 0xFFFFFFFF
