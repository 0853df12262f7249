"""A list of the project's layers that offers only those that can serve."""

from collections.abc import Callable, Sequence
from typing import Any

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapLayerComboBox

from .controls import describe, shrinkable


class LayerBox(QgsMapLayerComboBox):
    def __init__(
        self, name: str, help: str, kind: Qgis.LayerFilter, serves: Callable[[Any], bool]
    ) -> None:
        super().__init__()
        describe(shrinkable(self), name, help)
        self._serves = serves
        self.wanted = ""  # the id of the layer that the user last chose, in whatever project
        self.activated.connect(self._note_choice)
        self.setFilters(kind)
        self.sift()
        QgsProject.instance().layersAdded.connect(self.sift)

    def chosen(self) -> Any:
        """The layer, of the kind that was asked for, or None."""
        return self.currentLayer()

    def sift(self, added: Sequence[QgsMapLayer] = ()) -> None:
        layers = QgsProject.instance().mapLayers().values()
        self.setExceptedLayerList([x for x in layers if not (x.isValid() and self._serves(x))])
        if any(layer.id() == self.wanted for layer in added):
            self.want(self.wanted)

    def want(self, layer_id: str) -> None:
        """Choose this layer now, or when its project is opened."""
        self.wanted = layer_id
        if layer := QgsProject.instance().mapLayer(layer_id):
            self.setLayer(layer)

    def _note_choice(self) -> None:
        self.wanted = self.chosen().id() if self.chosen() else ""


def raster_box(name: str, help: str, bands: range) -> LayerBox:
    def serves(layer: Any) -> bool:
        is_file = isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal"
        return is_file and layer.bandCount() in bands

    return LayerBox(name, help, Qgis.LayerFilter.RasterLayer, serves)


def chm_box() -> LayerBox:
    help = "Heights above the ground, not above sea level."
    return raster_box("Canopy height model", help, range(1, 3))  # the second may be alpha
