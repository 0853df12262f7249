"""Smooth outlines that never overlap."""

import numpy as np
import shapely

from .groups import group_max, place_in_group


def clipped_hulls(outlines: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The convex hulls of the `wanted` outlines, less their neighbours' cells.

    Ground that lies in two hulls goes to the more convex outline, so a pile stays smooth beside
    a ragged shrub.
    """
    hulls = shapely.convex_hull(outlines)
    convexity = shapely.area(outlines) / shapely.area(hulls)
    result = hulls[wanted]
    place, other = shapely.STRtree(hulls).query(result)
    order = np.lexsort((other, place))
    place, other = place[order], other[order]
    own = wanted[place]
    gives_way = convexity[other] >= convexity[own]
    obstacles = np.where(gives_way, hulls[other], outlines[other])
    meets = own != other
    meets[meets] = shapely.intersects(result[place[meets]], obstacles[meets])
    place, own, obstacles, gives_way = place[meets], own[meets], obstacles[meets], gives_way[meets]
    obstacles[gives_way] = shapely.difference(obstacles[gives_way], outlines[own[gives_way]])

    turn = place_in_group(np.bincount(place))
    for each in np.unique(turn):
        now = place[turn == each]
        result[now] = shapely.difference(result[now], obstacles[turn == each])
    broken = np.flatnonzero(shapely.get_num_geometries(result) > 1)
    parts, owner = shapely.get_parts(result[broken], return_index=True)
    area = shapely.area(parts)
    largest = area == group_max(area, owner, len(broken))[owner]
    result[broken[owner[largest]]] = parts[largest]
    return np.asarray(result)
