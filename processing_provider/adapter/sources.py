"""Every file that an algorithm's inputs are read from, so that no output replaces one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingParameters,
    QgsProviderRegistry,
)

from .clouds import cloud_file


@dataclass(frozen=True)
class Source:
    name: str
    files: set[Path]
    parts: dict[str, Any]  # of the layer's URI


def input_sources(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> Iterator[Source]:
    for parameter in algorithm.parameterDefinitions():
        key, kind = parameter.name(), parameter.type()
        if kind in ("source", "vector", "raster", "layer"):
            layer = layer_behind(parameter, parameters.get(key), context)
            if layer is not None:
                yield source_of(layer)
        elif kind == "pointcloud":
            cloud = cloud_file(parameters.get(key), context)
            yield Source(cloud.name, {Path(cloud.path), *cloud.members()}, {})
        elif kind == "multilayer":
            yield from map(source_of, algorithm.parameterAsLayerList(parameters, key, context))
        elif kind == "file" and (name := algorithm.parameterAsFile(parameters, key, context)):
            yield Source(Path(name).name, {Path(name)}, {})


def layer_behind(
    parameter: QgsProcessingParameterDefinition, value: Any, context: QgsProcessingContext
) -> Any:
    """The layer that a parameter's value refers to, or None."""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):  # selected or filtered
        value = value.source.valueAsString(context.expressionContext())[0]
    return QgsProcessingParameters.parameterAsLayer(parameter, value, context)


def source_of(layer: QgsMapLayer) -> Source:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    files: set[Path] = set()
    if path := parts.get("path") or parts.get("dbname"):
        _collect(Path(path), files)
    return Source(layer.name(), files, parts)


def _collect(path: Path, files: set[Path]) -> None:
    """Add the file, and the tiles or side files that are read through it."""
    if path in files:
        return
    files.add(path)
    if path.suffix.lower() in (".vrt", ".shp") and path.is_file():
        from osgeo import gdal

        with gdal.ExceptionMgr(useExceptions=False):
            dataset = gdal.OpenEx(str(path))
            for name in (dataset and dataset.GetFileList()) or ():
                _collect(Path(name), files)
