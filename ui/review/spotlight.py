"""Marks the pile under review on the map, and keeps it in view."""

from qgis.core import Qgis, QgsRectangle, QgsVectorLayer
from qgis.gui import QgsMapCanvas

from ..candidates import transformed
from ..map_tools import highlight

# The pile's share of the map's shorter side. Between the limits, the user's own zoom is kept.
SMALLEST, USUAL, LARGEST = 0.06, 0.18, 0.7


class Spotlight:
    def __init__(self, canvas: QgsMapCanvas) -> None:
        self._canvas, self._band = canvas, highlight(canvas)

    def mark(self, layer: QgsVectorLayer, fid: int, follow: bool) -> None:
        map_crs = self._canvas.mapSettings().destinationCrs()
        [shape] = transformed([layer.getFeature(fid).geometry()], layer.crs(), map_crs)
        box = shape.boundingBox()
        if shape.isEmpty() or not (size := max(box.width(), box.height())):
            self.clear()
            return
        # A ring around the pile, so that its own outline and colour stay visible.
        self._band.setToGeometry(shape.convexHull().buffer(0.15 * size, 8))
        if follow:
            view = self._canvas.extent()
            share = size / min(view.width(), view.height())
            if SMALLEST <= share <= LARGEST:
                self._canvas.setCenter(box.center())
            else:
                side = size / USUAL
                self._canvas.setExtent(QgsRectangle.fromCenterAndSize(box.center(), side, side))
            self._canvas.refresh()

    def clear(self) -> None:
        self._band.reset(Qgis.GeometryType.Polygon)

    def remove(self) -> None:
        self._canvas.scene().removeItem(self._band)
