"""What a tuning needs beyond the Find tab's survey and prescription."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import Qgis
from qgis.gui import QgsFieldComboBox, QgsFileWidget

from ...core.accuracy.settings import AssessmentSettings
from ...core.detection.settings import DetectionSettings
from ...core.errors import InputError
from ..algorithm_run import Step
from ..controls import ChoiceBox, describe, shrinkable
from ..find.form import FindForm
from ..layers import LayerBox
from ..layout import Section
from ..page import file_box

# Shares of the prescription's maximums. For hand piles they give the study's grid.
HEIGHT_SHARES = (0.5, 0.75, 1, 1.25)
AREA_SHARES = (0.2, 0.4, 0.6, 0.8, 1, 1.2)
SWEPT = ("max_height", "max_area", "convexity", "circle_fit")
POSTERIOR, SWEEP_REPORT, FIT_REPORT = "posterior.npz", "sweep.html", "models.html"


class KnownPiles(Section):
    def __init__(self) -> None:
        super().__init__("Known piles")
        polygons, points = Qgis.LayerFilter.PolygonLayer, Qgis.LayerFilter.PointLayer
        self.reference = _optional_layer(
            "Reference piles",
            "The true piles, as outlines or points.",
            Qgis.LayerFilters(polygons) | points,
            "Choose",
        )
        self.boundary = _optional_layer(
            "Boundary", "The area in which every true pile is known.", polygons, "The whole CHM"
        )
        self.fields = {size: QgsFieldComboBox() for size in ("height", "diameter")}
        self.unit = ChoiceBox(AssessmentSettings.declared()["field_unit"])
        self.folder = file_box("Save in", "Your QGIS profile", "")
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.form.addRow("Piles", self.reference)
        self.form.addRow("Boundary", self.boundary)
        for size, box in self.fields.items():
            label = f"{size.title()} field"
            describe(shrinkable(box), label, f"Each pile's {size}, if it was measured.")
            box.setAllowEmptyFieldName(True)
            self.form.addRow(label, box)
        self.form.addRow("Field unit", self.unit)
        self.form.addRow("Save in", self.folder)
        self._reference_id = ""
        self.reference.layerChanged.connect(self._list_fields)

    def steps(self, find: FindForm, folder: Path) -> list[Step]:
        """A sweep around the prescription, at the CHM's own cell size, and a fit of its table."""
        survey, detection = find.survey, find.detection_settings()
        chm = survey.chm()
        if self.reference.chosen() is None:
            raise InputError("Choose a layer of piles that you know, as outlines or points.")
        if survey.cell_size is None:
            raise InputError(f"The cell size of {chm.name()} is not known. See the Find tab.")
        held = {name: getattr(detection, name) for name in find.controls if name not in SWEPT}
        sweep = {name.upper(): value for name, value in held.items()} | {
            "CHMS": [chm.id()],
            "ORTHO": survey.ortho(),
            "REFERENCE": self.reference.chosen(),
            "BOUNDARY": self.boundary.chosen(),
            **{f"{s.upper()}_FIELD": box.currentField() or None for s, box in self.fields.items()},
            "FIELD_UNIT": self.unit.get(),
            "MAX_HEIGHTS": _around(detection, "height", HEIGHT_SHARES),
            "MAX_AREAS": _around(detection, "area", AREA_SHARES),
            "RESOLUTIONS": f"{survey.cell_size:g}",
            "OUTPUT": str(folder / "sweep.gpkg"),
            "REPORT": str(folder / SWEEP_REPORT),
        }
        files = {"POSTERIOR": str(folder / POSTERIOR), "REPORT": str(folder / FIT_REPORT)}
        return [
            Step("slashpiles:sweep", {k: v for k, v in sweep.items() if v is not None}),
            Step("slashpiles:fit", {"SITE": chm.name(), **files}),
        ]

    def _list_fields(self) -> None:
        layer = self.reference.chosen()
        before, self._reference_id = self._reference_id, layer.id() if layer else ""
        if before != self._reference_id:  # the list also signals when it is only refilled
            for box in self.fields.values():
                box.setLayer(layer)
                box.setField("")


def _optional_layer(name: str, help: str, kinds: Any, empty: str) -> LayerBox:
    """It starts empty: a guess could score the detected piles against themselves."""
    box = LayerBox(name, help, kinds, lambda layer: True)
    box.setAllowEmptyLayer(True, empty)
    box.setCurrentIndex(0)
    return box


def _around(detection: DetectionSettings, size: str, shares: Sequence[float]) -> str:
    least, most = getattr(detection, f"min_{size}"), getattr(detection, f"max_{size}")
    limit = detection.declared()[f"max_{size}"]
    values = (round(most * share, 6) for share in shares)
    return ", ".join(str(v) for v in values if max(least, limit.low) <= v <= limit.high)
