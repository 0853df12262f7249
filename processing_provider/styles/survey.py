"""How piles, units and height models look. Outlines stay visible over an orthomosaic."""

from collections.abc import Mapping
from itertools import cycle

from qgis.core import (
    Qgis,
    QgsBilinearRasterResampler,
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsFillSymbol,
    QgsHillshadeRenderer,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsUnitTypes,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ...core.accuracy.status import STATUS_COLOURS, STATUS_LABELS

IS_CHM = "slashpiles/is_chm"  # a layer's property, by which the dock tells it from a DSM
PILE_COLOUR = "#ff7f00"
REASON_COLOURS = ("#0072b2", "#cc79a7", "#009e73", "#56b4e9", "#882255", "#999933", "#666666")
# Most of the contrast goes to the heights of piles.
HEIGHT_COLOURS = {0: "#f7f4ec", 0.5: "#d9cdb0", 2: "#8c7853", 4: "#7fae7a", 25: "#12401f"}


def piles(layer: QgsVectorLayer) -> None:
    layer.setRenderer(QgsSingleSymbolRenderer(outline(PILE_COLOUR)))


def rejected(layer: QgsVectorLayer) -> None:
    """One colour for each reason that occurs."""
    values = layer.uniqueValues(layer.fields().lookupField("reason"))
    reasons = sorted(value for value in values if isinstance(value, str))
    colours = dict(zip(reasons, cycle(REASON_COLOURS)))
    _categorise(layer, "reason", colours, {r: r.capitalize() for r in reasons}, width=0.26)


def matches(layer: QgsVectorLayer) -> None:
    _categorise(layer, "status", STATUS_COLOURS, STATUS_LABELS, width=0.6)


def reference(layer: QgsVectorLayer) -> None:
    layer.setRenderer(QgsSingleSymbolRenderer(outline("#00b7eb", width=0.4, opacity=0)))


def units(layer: QgsVectorLayer) -> None:
    symbol = outline("#e7298a", opacity=0, line="dash")
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))


def heights(layer: QgsRasterLayer) -> None:
    low, high = min(HEIGHT_COLOURS), max(HEIGHT_COLOURS)
    ramp = QgsColorRampShader(low, high, None, Qgis.ShaderInterpolationMethod.Linear)
    ramp.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(height, QColor(colour), f"{height:g} m")
            for height, colour in HEIGHT_COLOURS.items()
        ]
    )
    ramp.setSourceColorRamp(ramp.createColorRamp())  # the legend draws this
    legend = QgsColorRampLegendNodeSettings()
    legend.setSuffix(" m")
    ramp.setLegendSettings(legend)
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)
    layer.setCustomProperty(IS_CHM, True)


def terrain(layer: QgsRasterLayer) -> None:
    """Shaded relief, in which a pile that was taken for ground stands out."""
    renderer = QgsHillshadeRenderer(layer.dataProvider(), 1, 315, 45)
    # Elevations are metres, whatever the map's unit.
    metres = Qgis.DistanceUnit.Meters
    renderer.setZFactor(QgsUnitTypes.fromUnitToUnitFactor(metres, layer.crs().mapUnits()))
    layer.setRenderer(renderer)
    # The nearest cell would draw a grid over the shading.
    layer.resampleFilter().setZoomedInResampler(QgsBilinearRasterResampler())
    layer.resampleFilter().setZoomedOutResampler(QgsBilinearRasterResampler())


def outline(
    colour: str, *, width: float = 0.6, opacity: float = 0.25, line: str = "solid"
) -> QgsFillSymbol:
    fill = QColor(colour)
    return QgsFillSymbol.createSimple(
        {
            "color": f"{fill.red()},{fill.green()},{fill.blue()},{round(255 * opacity)}",
            "outline_color": colour,
            "outline_width": str(width),
            "outline_style": line,
            "joinstyle": "round",
        }
    )


def filled(layer: QgsVectorLayer, colour: str, opacity: float = 0.25) -> QgsSymbol:
    """A symbol for whatever geometry the layer has."""
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        return outline(colour, opacity=opacity)
    plain = QgsSymbol.defaultSymbol(layer.geometryType())
    plain.setColor(QColor(colour))
    return plain


def _categorise(
    layer: QgsVectorLayer,
    field: str,
    colours: Mapping[str, str],
    labels: Mapping[str, str],
    width: float,
) -> None:
    categories = [
        QgsRendererCategory(value, outline(colour, width=width), labels[value])
        for value, colour in colours.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))
