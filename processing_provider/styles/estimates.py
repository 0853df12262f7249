"""How the cells and plots of an estimate look when they load."""

from collections.abc import Callable

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsPalLayerSettings,
    QgsRendererCategory,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

from .survey import outline, units

SIGNS = {"Too low": "#2166ac", "Exact": "#999999", "Too high": "#b2182b"}
_SIGN = "CASE WHEN error < 0 THEN 'Too low' WHEN error > 0 THEN 'Too high' ELSE 'Exact' END"


def cell_errors(layer: QgsVectorLayer) -> None:
    """By size and the sign of the error. Sizes overlap, so only the largest starts ticked."""
    sizes = sorted(layer.uniqueValues(layer.fields().lookupField("cell_size")), reverse=True)
    categories = [
        QgsRendererCategory(
            f"{round(size * 1000)} {sign}",
            outline(colour, width=0.2, opacity=0.4),
            f"{size:,.10g} m: {sign.lower()}",
            size == sizes[0],
        )
        for size in sizes
        for sign, colour in SIGNS.items()
    ]
    key = f"to_int(round(cell_size * 1000)) || ' ' || if(error IS NULL, NULL, {_SIGN})"
    layer.setRenderer(QgsCategorizedSymbolRenderer(key, categories))


def labelled_plots(expression: str) -> Callable[[QgsVectorLayer], None]:
    def style(layer: QgsVectorLayer) -> None:
        units(layer)
        labels, text, halo = QgsPalLayerSettings(), QgsTextFormat(), QgsTextBufferSettings()
        labels.fieldName, labels.isExpression = expression, True
        halo.setEnabled(True)
        text.setBuffer(halo)
        labels.setFormat(text)
        layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
        layer.setLabelsEnabled(True)

    return style
