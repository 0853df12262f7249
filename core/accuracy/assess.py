"""Compare detected piles with reference outlines or points."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame

from ..errors import InputError
from ..progress import SILENT, Progress
from ..projection import MetricPlane
from ..review import without_rejected
from ..vectors import VectorLike, polygons_of, read_frame
from .field_values import find_field
from .matches import match_rows, matches_layer, shape_of_rows
from .matching import match_piles
from .pile_sets import (
    PileSet,
    own_fields,
    reference_shapes,
    require_same_site,
    with_geometry,
    within,
)
from .scores import detection_scores, size_errors
from .settings import AssessmentSettings
from .sizes import AREA, FIELD_DIAMETER, HEIGHT, OUTLINE_DIAMETER, detected_sizes, reference_sizes

DEFAULTS = AssessmentSettings()


@dataclass(frozen=True)
class Assessment:
    matches: GeoDataFrame  # one polygon per hit, miss and false pile, in the piles' CRS
    scores: dict[str, float | None]
    settings: AssessmentSettings
    simulated: bool
    notes: tuple[str, ...]  # what was left out, and why
    # Shapes in metres, for maps.
    shapes: np.ndarray  # one per row of `matches`
    detected: np.ndarray
    reference: np.ndarray
    boundary: np.ndarray  # empty without one


def assess_piles(
    piles: VectorLike,
    reference: VectorLike,
    settings: AssessmentSettings = DEFAULTS,
    progress: Progress = SILENT,
    *,
    boundary: VectorLike | None = None,
    height_field: str | None = None,
    diameter_field: str | None = None,
) -> Assessment:
    """Match piles with the reference, one to one, and score their detection and their sizes.

    The layers may be in any CRS. The two fields are the reference's field measurements.
    """
    notes: list[str] = []
    progress = replace(
        progress, log=_recorded(progress.log, notes), warn=_recorded(progress.warn, notes)
    )
    piles = without_rejected(read_frame(piles, "pile"), progress)
    reference = without_rejected(read_frame(reference, "reference"), progress, "reference piles")
    crs = piles.crs
    outlines, shapes = polygons_of(piles, crs, "pile"), reference_shapes(reference, crs, progress)
    anchor = outlines if shapely.is_empty(shapes).all() else shapes
    plane = MetricPlane.around(GeoDataFrame(geometry=anchor, crs=crs))
    progress(0.1)

    metric = plane.geometries(outlines)
    sizes = detected_sizes(piles, metric)
    found = with_geometry(PileSet("pile", own_fields(piles), sizes, outlines, metric), progress)
    progress(0.3)
    metric = plane.geometries(shapes)
    fields = (height_field, diameter_field)
    sizes = reference_sizes(reference, metric, fields, settings.metres_per_field_unit, progress)
    truth = PileSet("reference", own_fields(reference), sizes, shapes, metric)
    truth = with_geometry(truth, progress)

    if boundary is None:
        area = np.empty(0, dtype=object)
        require_same_site(found.metric, truth.metric, "pile and reference")
    else:
        area = plane.geometries(polygons_of(read_frame(boundary, "boundary"), crs, "boundary"))
        if shapely.is_empty(area).all():
            raise InputError("The boundary layer has no polygons. Choose another, or none.")
        found, truth = within(found, area, progress), within(truth, area, progress)
    if not len(truth):
        progress.warn("There are no reference piles to find, so every detected pile is false.")

    pairs = match_piles(found.metric, truth.metric, settings, progress.part(0.5, 0.9))
    rows = match_rows(found, truth, pairs)
    matches = matches_layer(found, truth, rows, plane, crs)
    rates = detection_scores(len(pairs), len(found) - len(pairs), len(truth) - len(pairs))
    progress(1.0)
    return Assessment(
        matches=matches,
        scores={**rates, **_size_scores(matches)},
        settings=settings,
        simulated=_is_simulated(reference),
        notes=tuple(notes),
        shapes=shape_of_rows(rows, found.metric, truth.metric),
        detected=found.metric,
        reference=truth.metric,
        boundary=area,
    )


def _recorded(say: Callable[[str], None], lines: list[str]) -> Callable[[str], None]:
    """The report outlives the log, so it repeats what the log was told."""

    def record(line: str) -> None:
        lines.append(line)
        say(line)

    return record


def _size_scores(matches: pd.DataFrame) -> dict[str, float | None]:
    area, height, field, outline = (
        size_errors(*size.values(matches)).mape
        for size in (AREA, HEIGHT, FIELD_DIAMETER, OUTLINE_DIAMETER)
    )
    diameter = outline if field is None else field
    return {"area_mape": area, "height_mape": height, "diameter_mape": diameter}


def _is_simulated(reference: pd.DataFrame) -> bool:
    source = find_field(reference, "source")
    return source is not None and any(
        str(value).strip().lower() == "simulated" for value in reference[source]
    )
