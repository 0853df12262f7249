"""The rasters, and the two things about them that the recommendation depends on."""

from dataclasses import replace

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import pyqtSignal, pyqtSlot

from ...core.detection.settings import DetectionSettings
from ...core.errors import InputError, SlashPilesError
from ...core.posterior.settings import RecommendSettings
from ...core.progress import Progress
from ...core.spectral.settings import SpectralSettings
from ...processing_provider.adapter.packages import require_essentials
from ...processing_provider.adapter.rasters import raster_file
from ...processing_provider.styles import IS_CHM
from ..background import Job
from ..controls import ChoiceBox, NumberBox, describe
from ..layers import chm_box, raster_box
from ..layout import Section, row, tool_button

UNIT_PROPERTY = "slashpiles/height_unit"  # kept on the layer: it is wrong for any other
FIRST_CELL_M = 0.1
COLOUR = SpectralSettings.declared()["weight"]


class Survey(Section):
    chm_changed = pyqtSignal()
    ortho_changed = pyqtSignal()
    suggestion_wanted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__("Survey")
        declared = RecommendSettings.declared()
        self.job = Job(self)
        self.chm_box = chm_box()
        self.ortho_box = raster_box("Orthomosaic", "For the colour filter.", range(3, 2**16))
        self.ortho_box.setAllowEmptyLayer(True, "None")
        self.ortho_box.setCurrentIndex(0)  # setLayer(None) would leave it blank
        self.height_unit = ChoiceBox(DetectionSettings.declared()["height_unit"], "From the file")
        self.resolution = NumberBox(declared["resolution"], step=0.05, decimals=3)
        self.resolution.put(FIRST_CELL_M)
        help = "Taken from the CHM. Another value changes the recommendation, not the raster."
        describe(self.resolution, declared["resolution"].label, help)
        self.weight = NumberBox(replace(declared["weight"], high=len(SpectralSettings().rule_set)))
        describe(self.weight, declared["weight"].label, COLOUR.help)
        self.suggest_button = tool_button(
            "Suggest", "Find the best number at this cell size.", self.suggestion_wanted.emit
        )
        self.form.addRow("CHM", self.chm_box)
        self.form.addRow("Height unit", self.height_unit)
        self.form.addRow("Cell size", self.resolution)
        self.form.addRow("Orthomosaic", self.ortho_box)
        self.form.addRow("Colour votes", row(self.weight, self.suggest_button))
        self.layer_boxes = {"chm": self.chm_box, "ortho": self.ortho_box}
        self._chm_id = self._ortho_id = ""
        self.cell_size: float | None = None  # the CHM's own, once it has been read
        self._prefer_made_chm()
        QgsProject.instance().layersAdded.connect(self._layers_added)
        self.chm_box.layerChanged.connect(self.read_chm)
        self.ortho_box.layerChanged.connect(self._ortho_chosen)
        self.height_unit.activated.connect(self._keep_unit)

    def chm(self) -> QgsRasterLayer:
        if (layer := self.chm_box.chosen()) is None:
            raise InputError("Add a canopy height model (CHM) to the project, and choose it here.")
        return layer

    def ortho(self) -> QgsRasterLayer | None:
        return self.ortho_box.chosen()

    def read_chm(self) -> None:
        layer = self.chm_box.chosen()
        if _id_of(layer) == self._chm_id:  # the list also signals when it is only refilled
            return
        self._chm_id, self.cell_size = _id_of(layer), None
        self.job.cancel()
        self.chm_changed.emit()
        if layer is None:
            return
        unit = str(layer.customProperty(UNIT_PROPERTY, ""))
        self.height_unit.put(int(unit) if unit.isdigit() else None)
        try:
            require_essentials()
            file = raster_file(layer)
        except SlashPilesError as error:
            self.job.failed.emit(str(error))
            return

        def cell_size(progress: Progress) -> float:
            from ...core.raster.heights import HeightSource

            return HeightSource.open(file, 1.0).grid.resolution  # any height unit will do

        self.job.start(cell_size, self._take_cell_size)

    def _layers_added(self, layers: list[QgsMapLayer]) -> None:
        for layer in layers:  # a new one is styled, and so marked, only after it has been added
            layer.customPropertyChanged.connect(self._prefer_made_chm)
        self._prefer_made_chm()

    @pyqtSlot()  # so that Qt disconnects it when the dock is deleted
    def _prefer_made_chm(self) -> None:
        """The box starts at any raster, which is often the DSM that the CHM was made from."""
        box = self.chm_box
        made = [x for x in map(box.layer, range(box.count())) if x and x.customProperty(IS_CHM)]
        if made and box.chosen() not in made and _id_of(box.chosen()) != box.wanted:
            box.setLayer(made[0])

    def _take_cell_size(self, metres: float) -> None:
        self.cell_size = metres
        self.resolution.put(round(metres, 3))

    def _ortho_chosen(self) -> None:
        before, self._ortho_id = self._ortho_id, _id_of(self.ortho())
        if before != self._ortho_id:
            self.weight.put((self.weight.get() or COLOUR.default) if self._ortho_id else 0)
            self.ortho_changed.emit()

    def _keep_unit(self) -> None:
        if layer := self.chm_box.chosen():
            layer.setCustomProperty(UNIT_PROPERTY, str(self.height_unit.get()))


def _id_of(layer: QgsRasterLayer | None) -> str:
    return "" if layer is None else layer.id()
