"""One-to-one matching of detected outlines with reference outlines or points.

Geometries are arrays of valid shapes in metres. The geometry is all in `possible_pairs`, so a
sweep calls that once and then `one_to_one` for each subset of the detections.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from ..progress import SILENT, Progress
from .settings import AssessmentSettings

ROUNDING = 1e-9  # keeps the limits inclusive
PAIRS_PER_STEP = 2000


@dataclass(frozen=True)
class Pairs:
    """Positions in the detected and the reference array, and how well each pair agrees."""

    detected: np.ndarray
    reference: np.ndarray
    iou: np.ndarray  # NaN for a reference point
    distance: np.ndarray  # NaN for a reference outline

    def __len__(self) -> int:
        return len(self.detected)

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.detected[rows], self.reference[rows], self.iou[rows], self.distance[rows])


def match_piles(
    detected: np.ndarray,
    reference: np.ndarray,
    settings: AssessmentSettings,
    progress: Progress = SILENT,
) -> Pairs:
    """The hits. Detections left out are false piles, and reference piles left out are misses."""
    return one_to_one(possible_pairs(detected, reference, settings, progress))


def possible_pairs(
    detected: np.ndarray,
    reference: np.ndarray,
    settings: AssessmentSettings,
    progress: Progress = SILENT,
) -> Pairs:
    """Every pair within the limits, in the order in which they get to claim their piles."""
    tree = shapely.STRtree(detected)
    outlines, points = of_dimension(reference, 2), of_dimension(reference, 0)
    overlapping = _overlapping(tree, outlines, settings.min_iou, progress)
    nearby = _nearby(tree, points, settings.max_distance)
    return Pairs(*(np.concatenate(parts) for parts in zip(overlapping, nearby, strict=True)))


def one_to_one(pairs: Pairs, kept: np.ndarray | None = None) -> Pairs:
    """Each pair in turn whose piles are both still free. `kept` masks the detections."""
    if kept is not None:
        pairs = pairs.take(kept[pairs.detected])
    used_detected, used_reference, chosen = set(), set(), []
    ends = zip(pairs.detected.tolist(), pairs.reference.tolist(), strict=True)
    for row, (detected, reference) in enumerate(ends):
        if detected not in used_detected and reference not in used_reference:
            used_detected.add(detected)
            used_reference.add(reference)
            chosen.append(row)
    return pairs.take(np.array(chosen, dtype=int))


def of_dimension(shapes: np.ndarray, dimension: int) -> np.ndarray:
    """Only the points (0) or the outlines (2), in their places, with None for the others."""
    chosen = shapes.copy()
    chosen[shapely.get_dimensions(shapes) != dimension] = None
    return chosen


def iou_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = shapely.area(shapely.intersection(first, second))
    return np.asarray(shared / (shapely.area(first) + shapely.area(second) - shared))


def _overlapping(
    tree: shapely.STRtree, outlines: np.ndarray, min_iou: float, progress: Progress
) -> tuple[np.ndarray, ...]:
    """The largest reference outline first, and for each its best overlap first."""
    reference, detected = tree.query(outlines)
    iou = np.empty(len(reference))
    for start in range(0, len(iou), PAIRS_PER_STEP):
        progress(start / len(iou))
        step = slice(start, start + PAIRS_PER_STEP)
        iou[step] = iou_of(tree.geometries[detected[step]], outlines[reference[step]])
    order = np.lexsort((detected, -iou, reference, -shapely.area(outlines[reference])))
    order = order[iou[order] >= max(min_iou - ROUNDING, ROUNDING)]
    return detected[order], reference[order], iou[order], np.full(len(order), np.nan)


def _nearby(tree: shapely.STRtree, points: np.ndarray, reach: float) -> tuple[np.ndarray, ...]:
    """The nearest pair first. Of several points inside one outline, the most central."""
    reference, detected = tree.query(points, predicate="dwithin", distance=reach + ROUNDING)
    outlines = tree.geometries[detected]
    distance = shapely.distance(outlines, points[reference])
    off_centre = shapely.distance(shapely.centroid(outlines), points[reference])
    order = np.lexsort((detected, reference, off_centre, distance))
    return detected[order], reference[order], np.full(len(order), np.nan), distance[order]
