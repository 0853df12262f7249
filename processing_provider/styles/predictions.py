"""How predicted values, and their errors, look when they load."""

from itertools import pairwise
from typing import cast

from qgis.core import (
    NULL,
    Qgis,
    QgsApplication,
    QgsBasicNumericFormat,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsGraduatedSymbolRenderer,
    QgsRasterLayer,
    QgsRendererRange,
    QgsSingleBandPseudoColorRenderer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from .survey import filled

RISING = ("#440154", "#21918c", "#fde725")
DIVERGING = ("#2166ac", "#dddddd", "#b2182b")
CLASSES = 5
OPACITY = 0.8
BLANK = -1e30  # stands for null
SAMPLE_CELLS = 250_000


def predicted(layer: QgsVectorLayer) -> None:
    _graduate(layer, "pred_1" if "predicted" not in layer.fields().names() else "predicted")


def diameters(layer: QgsVectorLayer) -> None:
    _graduate(layer, "est_dbh_cm")


def chances(layer: QgsVectorLayer) -> None:
    """On the whole scale, since a unit's piles differ by a percent or two."""
    ranges = []
    for step in range(CLASSES):
        low, high = step / CLASSES, (step + 1) / CLASSES
        symbol = filled(layer, _ramp(RISING).color(step / (CLASSES - 1)).name(), OPACITY)
        ranges.append(QgsRendererRange(low, high, symbol, f"{low:.0%} to {high:.0%} detected"))
    layer.setRenderer(_with_blanks(QgsGraduatedSymbolRenderer("p_detect", ranges), layer))


def residuals(layer: QgsVectorLayer) -> None:
    """Classes of one width about 0, so that pale means nearly right whatever the extremes."""
    values = layer.uniqueValues(layer.fields().lookupField("residual"))
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0) or 1
    edges = [largest * (2 * step / CLASSES - 1) for step in range(CLASSES + 1)]
    ranges = []
    for step, (low, high) in enumerate(pairwise(edges)):
        colour = _ramp(DIVERGING).color(step / (CLASSES - 1)).name()
        verdict = "Too low" if high < 0 else "Too high" if low > 0 else "Close"
        label = f"{verdict}: {float(f'{low:.2g}'):g} to {float(f'{high:.2g}'):g}"
        ranges.append(QgsRendererRange(low, high, filled(layer, colour, OPACITY), label))
    layer.setRenderer(_with_blanks(QgsGraduatedSymbolRenderer("residual", ranges), layer))


def predicted_map(layer: QgsRasterLayer) -> None:
    provider = layer.dataProvider()
    low, high = provider.cumulativeCut(1, 0.02, 0.98, layer.extent(), SAMPLE_CELLS)
    renderer = QgsSingleBandPseudoColorRenderer(provider, 1)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    renderer.createShader(_ramp(RISING), Qgis.ShaderInterpolationMethod.Linear)
    legend, numbers = QgsColorRampLegendNodeSettings(), QgsBasicNumericFormat()
    numbers.setRoundingType(QgsBasicNumericFormat.RoundingType.SignificantFigures)
    numbers.setNumberDecimalPlaces(3)
    legend.setNumericFormat(numbers)
    cast(QgsColorRampShader, renderer.shader().rasterShaderFunction()).setLegendSettings(legend)
    layer.setRenderer(renderer)


def _graduate(layer: QgsVectorLayer, field: str) -> None:
    renderer = QgsGraduatedSymbolRenderer(field)
    renderer.setSourceSymbol(QgsSymbol.defaultSymbol(layer.geometryType()))
    renderer.setSourceColorRamp(_ramp(RISING))
    renderer.setClassificationMethod(QgsApplication.classificationMethodRegistry().method("Pretty"))
    renderer.updateClasses(layer, CLASSES)
    layer.setRenderer(_with_blanks(renderer, layer))


def _with_blanks(
    renderer: QgsGraduatedSymbolRenderer, layer: QgsVectorLayer
) -> QgsGraduatedSymbolRenderer:
    """A row with no value would not be drawn at all."""
    field = renderer.classAttribute()
    if NULL in layer.uniqueValues(layer.fields().lookupField(field)):
        renderer.setClassAttribute(f'coalesce("{field}", {BLANK})')
        grey = filled(layer, "#999999")
        renderer.addClassRange(QgsRendererRange(BLANK, BLANK, grey, "No estimate"))
    return renderer


def _ramp(colours: tuple[str, str, str]) -> QgsGradientColorRamp:
    low, middle, high = map(QColor, colours)
    return QgsGradientColorRamp(low, high, False, [QgsGradientStop(0.5, middle)])
