"""Candidates drawn over the map. It is no layer, so a change redraws nothing beneath it."""

from typing import Any

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QGraphicsItem

from ..processing_provider.styles import PILE_COLOUR
from .candidates import transformed

DROPPED_COLOUR, PICKED_COLOUR = "#2fa8e0", "#ff2bd6"
CROWD = 500  # above this many outlines, thin lines look better and draw several times faster


class Overlay(QgsMapCanvasItem):
    def __init__(
        self,
        canvas: QgsMapCanvas,
        outlines: list[QgsGeometry],
        area: QgsGeometry,
        crs: QgsCoordinateReferenceSystem,
    ) -> None:
        super().__init__(canvas)
        self._canvas, self._source = canvas, ([*outlines, area], crs)
        self.kept = np.zeros(len(outlines), bool)
        self.shown = np.ones(len(outlines), bool)
        self.picked: int | None = None
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._project()
        canvas.destinationCrsChanged.connect(self._project)

    def remove(self) -> None:
        self._canvas.destinationCrsChanged.disconnect(self._project)
        self._canvas.scene().removeItem(self)

    def index_at(self, point: QgsPointXY) -> int | None:
        """The outline under a point of the map, or within a few pixels of it."""
        reach = 4 * self._canvas.mapUnitsPerPixel()
        x, y, spot = point.x(), point.y(), QgsGeometry.fromPointXY(point)
        near = self._within(x - reach, y - reach, x + reach, y + reach)
        distances = {int(i): self._shapes[i].distance(spot) for i in np.flatnonzero(near)}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest is not None and distances[nearest] <= reach else None

    def updatePosition(self) -> None:
        self.setRect(self._canvas.extent())

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.translate(-self.pos())
        painter.setTransform(self._canvas.getCoordinateTransform().transform(), True)
        view = self._canvas.extent()
        visible = self._within(view.xMinimum(), view.yMinimum(), view.xMaximum(), view.yMaximum())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(_pen(PILE_COLOUR, 1, Qt.PenStyle.DashLine))
        painter.drawPolygon(self._area)
        self._draw(painter, np.flatnonzero(visible & ~self.kept), DROPPED_COLOUR, 1, 0)
        self._draw(painter, np.flatnonzero(visible & self.kept), PILE_COLOUR, 2, 80)
        if self.picked is not None:
            self._draw(painter, [self.picked], PICKED_COLOUR, 3, 0)

    def _draw(self, painter: QPainter, indices: Any, colour: str, width: int, alpha: int) -> None:
        fill, crowded = QColor(colour), len(indices) > CROWD
        fill.setAlpha(alpha)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not crowded)
        painter.setPen(_pen(colour, 1 if crowded else width))
        painter.setBrush(fill if alpha else Qt.BrushStyle.NoBrush)
        for index in indices:
            for ring in self._rings[index]:
                painter.drawPolygon(ring)

    def _within(self, west: float, south: float, east: float, north: float) -> np.ndarray:
        low, high = self._bounds[:, :2], self._bounds[:, 2:]
        return self.shown & ((high >= (west, south)) & (low <= (east, north))).all(axis=1)

    def _project(self) -> None:
        *self._shapes, area = transformed(
            *self._source, self._canvas.mapSettings().destinationCrs()
        )
        self._area = area.asQPolygonF()
        self._rings = [_outer_rings(shape) for shape in self._shapes]
        boxes = (shape.boundingBox() for shape in self._shapes)
        corners = [(b.xMinimum(), b.yMinimum(), b.xMaximum(), b.yMaximum()) for b in boxes]
        self._bounds = np.reshape(corners, (-1, 4))
        self.updatePosition()


def _outer_rings(shape: QgsGeometry) -> list[QPolygonF]:
    parts = shape.asGeometryCollection() if shape.isMultipart() else [shape]
    return [part.asQPolygonF() for part in parts]


def _pen(colour: str, width: int, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    pen = QPen(QColor(colour), width, style)
    pen.setCosmetic(True)  # in pixels, though the shapes are in map units
    return pen
