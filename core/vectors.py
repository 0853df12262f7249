"""Users' vector layers, made fit to compute with."""

import os
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import shapely
from geopandas import GeoDataFrame
from pyproj import CRS

from .errors import InputError

VectorLike: TypeAlias = GeoDataFrame | str | os.PathLike[str]


def read_frame(layer: VectorLike, role: str) -> GeoDataFrame:
    """The layer as a frame with a CRS, numbered from 0. `role` names it in messages."""
    frame = layer if isinstance(layer, GeoDataFrame) else gpd.read_file(layer)
    if getattr(frame, "crs", None) is None:
        raise InputError(
            f"The {role} layer has no coordinate reference system. "
            "Assign one in the layer's properties, under Source."
        )
    return frame.reset_index(drop=True)


def flat_geometries(frame: GeoDataFrame, crs: CRS | str) -> np.ndarray:
    """Each row's geometry in `crs`, in 2D and valid. A missing one becomes empty."""
    flat = frame.geometry.force_2d().set_crs(frame.crs.to_2d(), allow_override=True)
    geometries = np.array(flat.to_crs(CRS(crs).to_2d()), dtype=object)
    geometries[shapely.is_missing(geometries)] = shapely.Polygon()
    if np.isinf(shapely.bounds(geometries)).any():
        raise InputError(
            f"A layer in {frame.crs.name} cannot be placed in {CRS(crs).name}. "
            "Check the coordinate reference system of each layer."
        )
    invalid = ~shapely.is_valid(geometries)
    geometries[invalid] = shapely.make_valid(
        geometries[invalid], method="structure", keep_collapsed=False
    )
    return geometries


def polygons_of(frame: GeoDataFrame, crs: CRS | str, role: str) -> np.ndarray:
    """As `flat_geometries`, for a layer that must hold polygons."""
    geometries = flat_geometries(frame, crs)
    if np.any((shapely.get_dimensions(geometries) < 2) & ~shapely.is_empty(geometries)):
        raise InputError(f"The {role} layer holds points or lines. Choose a layer of polygons.")
    return geometries


def with_fields(frame: GeoDataFrame, fields: dict[str, np.ndarray]) -> GeoDataFrame:
    """The frame with these fields added. They replace any of the same name, in any letter case."""
    stale = [name for name in frame.columns if name.lower() in fields and name not in fields]
    return frame.drop(columns=stale).assign(**fields)
