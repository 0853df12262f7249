"""A point cloud parameter as the core's `CloudFile`."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsPointCloudLayer,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
)

from ...core.errors import InputError
from ...core.terrain.cloud_file import CloudFile


def cloud_file(value: Any, context: QgsProcessingContext) -> CloudFile:
    """A path is never loaded as a layer: QGIS would start to index it, in a copy beside it."""
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        value = value.valueAsString(context.expressionContext())[0]
    layer = value
    if isinstance(value, str):
        hint = QgsProcessingUtils.LayerHint.PointCloud
        layer = QgsProcessingUtils.mapLayerFromString(value, context, False, hint)
    if not isinstance(layer, QgsPointCloudLayer):
        return CloudFile(str(value))
    if layer.providerType() not in ("pdal", "copc", "vpc"):
        raise InputError(
            f'"{layer.name()}" is not a LAS, LAZ or COPC file, or a virtual point cloud. '
            "Export it as one."
        )
    if layer.subsetString():
        raise InputError(
            f'"{layer.name()}" has a filter, which cannot be applied here. Clear the filter, or '
            "export the filtered points and choose that file."
        )
    crs = layer.crs()
    assigned = crs.isValid() and crs != layer.dataProvider().crs()
    return CloudFile(layer.source(), crs.toWkt(Qgis.CrsWktVariant.Preferred) if assigned else None)
