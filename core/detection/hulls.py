"""Smooth outlines that never overlap."""

import numpy as np
import shapely

from .groups import group_max, place_in_group

# Most neighbours only touch, and testing for that costs far less than a difference.
_INTERIORS_MEET = "T********"


def clipped_hulls(outlines: np.ndarray, hulls: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The convex `hulls` of the `wanted` outlines, less their neighbours' cells.

    Ground that lies in two hulls goes to the more convex outline, so a pile stays smooth beside
    a ragged shrub.
    """
    is_wanted = np.isin(np.arange(len(hulls)), wanted)
    keeps, yields = _rivals(outlines, hulls, is_wanted)
    bitten = shapely.relate_pattern(hulls[keeps], outlines[yields], _INTERIORS_MEET)
    claims = hulls[keeps]
    claims[bitten] = shapely.difference(claims[bitten], outlines[yields[bitten]])

    result = hulls.copy()
    bites = np.flatnonzero(bitten & is_wanted[keeps])
    is_first = np.diff(keeps[bites], prepend=-1) > 0
    first, later = bites[is_first], bites[~is_first]
    result[keeps[first]] = claims[first]
    _subtract(result, keeps[later], outlines[yields[later]])
    _subtract(result, yields[is_wanted[yields]], claims[is_wanted[yields]])
    return _largest_parts(result[wanted])


def _rivals(outlines: np.ndarray, hulls: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """Two rows, in order: the more and the less convex of overlapping hulls. Equals come twice."""
    convexity = shapely.area(outlines) / shapely.area(hulls)
    pairs = shapely.STRtree(hulls).query(hulls)
    one, other = pairs
    pairs = pairs[:, (one != other) & (convexity[one] >= convexity[other])]
    pairs = pairs[:, is_wanted[pairs].any(axis=0)]
    pairs = pairs[:, shapely.relate_pattern(*hulls[pairs], _INTERIORS_MEET)]
    return np.asarray(pairs[:, np.lexsort(pairs[::-1])])


def _subtract(shapes: np.ndarray, rows: np.ndarray, obstacles: np.ndarray) -> None:
    """In place. A row may come many times, and loses its obstacles in their order."""
    order = np.argsort(rows, kind="stable")
    turn = place_in_group(np.bincount(rows))
    for each in np.unique(turn):
        now = order[turn == each]
        shapes[rows[now]] = shapely.difference(shapes[rows[now]], obstacles[now])


def _largest_parts(shapes: np.ndarray) -> np.ndarray:
    broken = np.flatnonzero(shapely.get_num_geometries(shapes) > 1)
    parts, owner = shapely.get_parts(shapes[broken], return_index=True)
    area = shapely.area(parts)
    largest = area == group_max(area, owner, len(broken))[owner]
    shapes[broken[owner[largest]]] = parts[largest]
    return shapes
