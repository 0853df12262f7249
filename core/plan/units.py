"""Treatment units, and the one unit that each pile counts in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame
from pyproj import CRS

from ..accuracy.pile_sets import require_same_site
from ..field_values import field_texts, find_field, require_field
from ..projection import MetricPlane
from ..report.text import xml_safe
from ..vectors import areas_of

NAME_FIELDS = ("unit", "unit_name", "unit_id", "name")
UNNAMED = "Unnamed"
SLIVER_M2 = 1.0


@dataclass(frozen=True)
class Units:
    names: list[str]
    drawn: np.ndarray  # in the layer's CRS, as the user drew them
    own: np.ndarray  # the same, less what earlier units hold
    crs: CRS
    plane: MetricPlane

    @classmethod
    def of(cls, frame: GeoDataFrame, field: str | None) -> "Units":
        """Features of one name are one unit."""
        shapes = areas_of(frame, frame.crs, "unit")
        field = field or next(filter(None, (find_field(frame, n) for n in NAME_FIELDS)), None)
        if field:
            codes, names = named_groups(frame, field, "unit")
        else:
            codes, names = np.arange(len(frame)), [f"Unit {n + 1}" for n in range(len(frame))]
        members = pd.Series(codes).groupby(codes).indices
        drawn = np.array([shapely.union_all(shapes[rows]) for rows in members.values()], object)
        own = drawn.copy()
        for later, earlier in shapely.STRtree(drawn).query(drawn, predicate="intersects").T:
            if earlier < later:
                own[later] = shapely.difference(own[later], drawn[earlier])
        return cls(names, drawn, own, frame.crs, MetricPlane.around(frame))

    @property
    def areas(self) -> np.ndarray:
        return np.asarray(shapely.area(self.plane.geometries(self.own)))

    @property
    def overlap(self) -> float:
        """The area that is drawn in more than one unit, unless it is a sliver."""
        twice = shapely.area(self.plane.geometries(self.drawn)).sum() - self.areas.sum()
        return float(twice) if twice > SLIVER_M2 else 0.0

    def holding(self, xy: np.ndarray) -> np.ndarray:
        """The first unit that each position touches, or the number of units if there is none."""
        placed = np.flatnonzero(~np.isnan(xy[:, 0]))
        points = shapely.points(xy[placed])
        unit, pile = shapely.STRtree(points).query(self.drawn, predicate="intersects")
        if len(placed) and not len(pile):
            piles, units = map(self.plane.geometries, (points, self.drawn))
            require_same_site(piles, units, "pile and unit")
        first = np.full(len(xy), len(self.names))
        np.minimum.at(first, placed[pile], unit)
        return first


def named_groups(frame: pd.DataFrame, field: str, role: str) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and the groups' names as first written. Letter case does not part them."""
    written = field_texts(frame[require_field(frame, field, role)])
    texts = np.array([xml_safe(text) for text in written], object)
    texts[texts == ""] = UNNAMED
    codes, _ = pd.factorize(np.array([text.casefold() for text in texts], object))
    return codes, texts[np.unique(codes, return_index=True)[1]].tolist()
