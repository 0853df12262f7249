"""QGIS's delimited text reader drops or joins some rows without a word. These checks catch it."""

import re
from pathlib import Path

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...core.errors import InputError
from .tables import every_row, layout_of_table

GEOMETRY_KEYS = ("xField", "yField", "wktField")


def require_every_row(layer: QgsVectorLayer) -> None:
    """Refuses a text sheet with a lost row, which would change the results unnoticed."""
    if layer.providerType() != "delimitedtext":
        return
    if _joins_lines(Path(_url(layer).toLocalFile()).read_bytes()):
        raise InputError(
            f'"{layer.name()}" mixes two kinds of line ending, so QGIS joins some of its rows. '
            "Save it again from a spreadsheet program, then reload the layer."
        )
    if layer.isSpatial():
        _require_positions(layer)


def _url(layer: QgsVectorLayer) -> QUrl:
    return QUrl.fromEncoded(layer.source().encode())


def _joins_lines(content: bytes) -> bool:
    """QGIS ends lines only at the character that ends the first one."""
    unquoted = re.sub(rb'"[^"]*"|\0', b"", content).rstrip()  # UTF-16 has zeros in between
    endings = re.findall(rb"\r\n?|\n", unquoted)
    return any(endings[0][:1] not in ending for ending in endings)


def _require_positions(layer: QgsVectorLayer) -> None:
    url = _url(layer)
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
    lines = sorted(rows.allFeatureIds())  # ids are line numbers
    if dropped := set(lines) - set(layer.allFeatureIds()):
        # A row of totals has no position, and is no loss.
        dropped &= {lines[row] for row in layout_of_table(every_row(rows)).rows}
    if dropped:
        others = f", nor in {len(dropped) - 1:,} more lines" if len(dropped) > 1 else ""
        raise InputError(
            f"QGIS cannot read the coordinates ({', '.join(fields)}) in line {min(dropped)} of "
            f'"{layer.name()}"{others}. Correct or remove them, then reload the layer.'
        )
