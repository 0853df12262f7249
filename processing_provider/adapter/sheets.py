"""QGIS's delimited text reader drops a row whose coordinates it cannot read, without a word."""

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...core.errors import InputError

GEOMETRY_KEYS = ("xField", "yField", "wktField")


def require_every_row(layer: QgsVectorLayer) -> None:
    """Refuses a text sheet with a dropped row, which would change the scores unnoticed."""
    if layer.providerType() != "delimitedtext" or not layer.isSpatial():
        return
    url = QUrl.fromEncoded(layer.source().encode())
    query = QUrlQuery(url)
    decoded = QUrl.ComponentFormattingOption.FullyDecoded
    fields = [
        query.queryItemValue(key, decoded) for key in GEOMETRY_KEYS if query.hasQueryItem(key)
    ]
    for key in (*GEOMETRY_KEYS, "geomType"):
        query.removeAllQueryItems(key)
    query.addQueryItem("geomType", "none")
    url.setQuery(query)
    rows = QgsVectorLayer(url.toEncoded().data().decode(), "rows", "delimitedtext")
    if dropped := set(rows.allFeatureIds()) - set(layer.allFeatureIds()):  # ids are line numbers
        others = f", nor in {len(dropped) - 1:,} more lines" if len(dropped) > 1 else ""
        raise InputError(
            f"QGIS cannot read the coordinates ({', '.join(fields)}) in line {min(dropped)} of "
            f'"{layer.name()}"{others}. Correct or remove them, then reload the layer.'
        )
