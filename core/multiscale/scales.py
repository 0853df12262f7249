"""The result of an assessment: each size's cells, and the errors over them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame
from pyproj import CRS

from ..field_models.metrics import metrics_of
from .grid import Tiling, metres_per_unit

ERRORS = ("rmse", "mae", "bias", "rmse_pct", "bias_pct", "r2")


@dataclass(frozen=True)
class Scale:
    tiling: Tiling
    observed: np.ndarray
    predicted: np.ndarray  # NaN where a cell could not be left out


@dataclass(frozen=True)
class ScaleAssessment:
    scales: list[Scale]
    crs: CRS  # of the cells
    subject: str  # what is compared
    method: str
    totalled: bool  # cells hold sums, not means

    @property
    def errors(self) -> pd.DataFrame:
        rows = []
        for scale in self.scales:
            found = metrics_of(scale.observed, scale.predicted)
            size = {"cell_size": scale.tiling.size, "cells": found["rows"]}
            rows.append(size | {name: found[name] for name in ERRORS})
        return pd.DataFrame(rows)

    @property
    def cells(self) -> GeoDataFrame:
        """The largest first, so that smaller ones are drawn over them."""
        unit = metres_per_unit(self.crs)
        parts = [
            pd.DataFrame(
                {
                    "cell_size": scale.tiling.size,
                    "rows": scale.tiling.counts,
                    "observed": scale.observed,
                    "predicted": scale.predicted,
                    "error": scale.predicted - scale.observed,
                    "geometry": shapely.polygons(scale.tiling.corners() / unit),
                }
            )
            for scale in reversed(self.scales)
        ]
        return GeoDataFrame(pd.concat(parts, ignore_index=True), crs=self.crs)
