"""How the layers of a burn plan look when they load."""

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ...core.fuels.names import TYPE_COLOURS, TYPE_FIELD
from ...core.measures import UNIT_SYSTEMS
from .estimates import labelled_plots
from .survey import outline


def fuel_types(layer: QgsVectorLayer) -> None:
    def symbol(colour: str) -> QgsSymbol:
        if layer.geometryType() == Qgis.GeometryType.Polygon:
            return outline(colour)
        plain = QgsSymbol.defaultSymbol(layer.geometryType())
        plain.setColor(QColor(colour))
        return plain

    categories = [
        QgsRendererCategory(name, symbol(colour), f"{name} pile")
        for name, colour in TYPE_COLOURS.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer(TYPE_FIELD, categories))


def unit_totals(layer: QgsVectorLayer) -> None:
    """Each unit, labelled with its piles and biomass."""
    masses = {f"biomass_{system.mass.suffix}": system.mass.label for system in UNIT_SYSTEMS}
    field = next(name for name in masses if name in layer.fields().names())
    label = f"concat(unit, '\\n', piles, ' piles, ', format_number({field}, 1), ' {masses[field]}')"
    labelled_plots(label)(layer)
