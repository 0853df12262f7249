"""Has the layers that are open on a file read it anew, once it has been written again.

QGIS would keep the earlier fields, CRS and extent, and read the new values with them.
"""

from pathlib import Path

from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProject, QgsProviderRegistry
from qgis.PyQt.QtCore import QThread


def reopen_layers(uri: str, context: QgsProcessingContext) -> None:
    path, table = _place("ogr", uri)
    stores = (context.project() or QgsProject.instance(), context.temporaryLayerStore())
    # A script in a task must not touch the project's layers, which are the main thread's.
    ours = (store for store in stores if store.thread() == QThread.currentThread())
    layers = [layer for store in ours for layer in store.mapLayers().values()]
    stale = [layer for layer in layers if _reads(layer, path, table) and not layer.isEditable()]
    statistics = Path(f"{path}.aux.xml")
    is_new = statistics.exists()
    for layer in stale:
        layer.reload()  # closes the earlier file, but keeps its extent and CRS
    if stale and not is_new:  # on closing it, GDAL saved its statistics beside the new one
        statistics.unlink(missing_ok=True)
    for layer in stale:
        layer.setDataSource(layer.source(), layer.name(), layer.providerType())


def _reads(layer: QgsMapLayer, path: Path | None, table: str) -> bool:
    own_path, own_table = _place(layer.providerType(), layer.source())
    return own_path == path and (own_table == table or not (own_table and table))


def _place(provider: str, uri: str) -> tuple[Path | None, str]:
    """The file, and the layer in it if one is named."""
    parts = QgsProviderRegistry.instance().decodeUri(provider, uri)
    path = Path(parts["path"]).resolve() if parts.get("path") else None
    return path, (parts.get("layerName") or "").lower()
