"""The map of an assessment, and close-ups of its errors."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from ..report.figures import FAINT, INK
from ..report.tables import shown
from .assess import Assessment
from .matching import iou_of
from .plots import marker_area
from .status import FALSE, HIT, MISS, STATUS_COLOURS, STATUS_LABELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Shapes tell them apart in a grey print. A square is larger, to show behind a false pile on it.
MARKERS = {HIT: ("o", 1.0), MISS: ("s", 1.7), FALSE: ("^", 1.0)}
GALLERY_COLUMNS = 4
MAX_ID_LENGTH = 16


def draw_map(figure: "Figure", assessment: Assessment) -> None:
    """Markers, because piles drawn to scale vanish on a map of a whole stand."""
    axes = figure.subplots()
    corner = shapely.total_bounds(np.concatenate([assessment.shapes, assessment.boundary]))[:2]
    centres = shapely.get_coordinates(shapely.centroid(assessment.shapes)) - corner
    _trace(axes, assessment.boundary, corner, color=FAINT)
    area = marker_area(len(centres))
    for status, (marker, size) in MARKERS.items():
        x, y = centres[assessment.matches["status"] == status].T
        label = f"{STATUS_LABELS[status]} ({len(x):,})"
        axes.scatter(
            x, y, area * size, STATUS_COLOURS[status], marker=marker, linewidths=0, label=label
        )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="Metres east", ylabel="Metres north")
    scale = np.sqrt(marker_area(1) / area)
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncol=3, frameon=False, markerscale=scale
    )


def largest_errors(assessment: Assessment, status: str, limit: int) -> np.ndarray:
    rows = np.flatnonzero(assessment.matches["status"] == status)
    return rows[np.argsort(-shapely.area(assessment.shapes[rows]), kind="stable")[:limit]]


def draw_gallery(figure: "Figure", assessment: Assessment, rows: np.ndarray) -> None:
    """One close-up for each of these rows of the matches, with the piles around it."""
    detected, reference = map(shapely.STRtree, (assessment.detected, assessment.reference))
    grid = figure.add_gridspec(gallery_rows(len(rows)), GALLERY_COLUMNS)
    for place, row in enumerate(rows):
        axes = figure.add_subplot(grid[place])
        match, shape = assessment.matches.iloc[row], assessment.shapes[row]
        west, south, east, north = shape.bounds
        centre = np.array([west + east, south + north]) / 2
        reach = np.ceil(
            max(east - west, north - south) * 0.7 + assessment.settings.max_distance + 2
        )
        view = shapely.box(*(centre - reach), *(centre + reach))
        near_detected = assessment.detected[detected.query(view)]
        near_reference = assessment.reference[reference.query(view)]
        _trace(axes, near_detected, centre, color=INK)
        _trace(axes, near_reference, centre, color=INK, linestyle="--")
        _highlight(axes, shape, centre, STATUS_COLOURS[match["status"]])
        others = near_detected if match["status"] == MISS else near_reference
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
        axes.set_title(f"{_name(match)}\n{2 * reach:.0f} m across{_closest(shape, others)}")


def gallery_rows(panels: int) -> int:
    return -(-panels // GALLERY_COLUMNS)


def _name(match: pd.Series) -> str:
    kind, field = ("Reference", "ref_id") if match["status"] == MISS else ("Pile", "pile_id")
    name = shown(match[field], "")
    return f"{kind} {name if len(name) <= MAX_ID_LENGTH else name[:MAX_ID_LENGTH] + '…'}"


def _closest(shape: shapely.Geometry, others: np.ndarray) -> str:
    """How near the pile came to a match."""
    if not len(others):
        return ""
    iou = iou_of(others, shape).max()
    if iou > 0:
        return f", IoU {iou:.2f}"
    return f", gap {shapely.distance(others, shape).min():.1f} m"


def _rings(shapes: Any) -> np.ndarray:
    return np.asarray(shapely.get_rings(shapely.get_parts(shapes)))


def _trace(axes: "Axes", shapes: np.ndarray, origin: np.ndarray, **style: Any) -> None:
    """Outlines as lines and points as crosses."""
    xy, ring = shapely.get_coordinates(_rings(shapes), return_index=True)
    # One line broken by NaN draws far faster than a line for each ring.
    broken = np.insert(xy - origin, np.flatnonzero(np.diff(ring)) + 1, np.nan, axis=0)
    axes.plot(*broken.T, linewidth=1, **style)
    points = shapely.get_coordinates(shapes[shapely.get_dimensions(shapes) == 0]) - origin
    axes.plot(*points.T, "+", color=style["color"])


def _highlight(axes: "Axes", shape: shapely.Geometry, origin: np.ndarray, colour: str) -> None:
    for part in shapely.get_parts(shape):
        if isinstance(part, shapely.Polygon):
            outline = shapely.get_coordinates(part.exterior) - origin
            axes.fill(*outline.T, color=colour, alpha=0.55, linewidth=0)
        else:
            x, y = (shapely.get_coordinates(part) - origin).T
            axes.scatter(x, y, s=160, c=colour, alpha=0.55)
