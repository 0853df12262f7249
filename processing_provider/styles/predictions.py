"""How the predictions of a field model look when they load."""

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsGraduatedSymbolRenderer,
    QgsRasterLayer,
    QgsSingleBandPseudoColorRenderer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

RISING = ("#440154", "#21918c", "#fde725")
DIVERGING = ("#2166ac", "#f7f7f7", "#b2182b")
CLASSES = 5
SAMPLE_CELLS = 250_000


def predicted(layer: QgsVectorLayer) -> None:
    _graduate(layer, "pred_1" if "predicted" not in layer.fields().names() else "predicted")


def residuals(layer: QgsVectorLayer) -> None:
    _graduate(layer, "residual", DIVERGING, symmetric=True)


def predicted_map(layer: QgsRasterLayer) -> None:
    provider = layer.dataProvider()
    low, high = provider.cumulativeCut(1, 0.02, 0.98, layer.extent(), SAMPLE_CELLS)
    renderer = QgsSingleBandPseudoColorRenderer(provider, 1)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    renderer.createShader(_ramp(RISING), Qgis.ShaderInterpolationMethod.Linear)
    layer.setRenderer(renderer)


def _graduate(
    layer: QgsVectorLayer,
    field: str,
    colours: tuple[str, str, str] = RISING,
    symmetric: bool = False,
) -> None:
    method = QgsApplication.classificationMethodRegistry().method("Pretty")
    method.setSymmetricMode(symmetric, 0, False)
    renderer = QgsGraduatedSymbolRenderer(field)
    renderer.setSourceSymbol(QgsSymbol.defaultSymbol(layer.geometryType()))
    renderer.setSourceColorRamp(_ramp(colours))
    renderer.setClassificationMethod(method)
    renderer.updateClasses(layer, CLASSES)
    layer.setRenderer(renderer)


def _ramp(colours: tuple[str, str, str]) -> QgsGradientColorRamp:
    low, middle, high = map(QColor, colours)
    return QgsGradientColorRamp(low, high, False, [QgsGradientStop(0.5, middle)])
