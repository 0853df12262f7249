"""Has QGIS load a finished output, named and styled, if the user asked for that."""

from collections.abc import Callable

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingParameterFeatureSink,
    QgsProcessingUtils,
)

from .destinations import Destination

Style = Callable[..., None]  # takes the layer


class Styler(QgsProcessingLayerPostProcessorInterface):
    """Styles one layer. QGIS owns it, but calls it only while Python holds a reference too."""

    def __init__(self, style: Style) -> None:
        super().__init__()
        self.style = style
        _waiting.add(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        _waiting.discard(self)
        if layer.isSpatial():
            self.style(layer)
            layer.triggerRepaint()


_waiting: set[Styler] = set()


def load_when_done(
    uri: str,
    destination: Destination,
    context: QgsProcessingContext,
    style: Style | None,
    force_name: bool,
) -> None:
    """`force_name` keeps the output's label where QGIS would use the file's name."""
    definition = destination.definition
    if definition is None or definition.destinationProject is None:
        return
    is_vector = isinstance(destination.parameter, QgsProcessingParameterFeatureSink)
    hints = QgsProcessingUtils.LayerHint
    details = QgsProcessingContext.LayerDetails(
        definition.destinationName or destination.parameter.description(),
        definition.destinationProject,
        destination.key,
        hints.Vector if is_vector else hints.Raster,
    )
    details.forceName = force_name
    # Rasters go underneath, and the main result on top of the optional ones, which could hide it.
    # No key is above 0, so that a model's own order of outputs, which counts from there, prevails.
    is_optional = destination.parameter.flags() & Qgis.ProcessingParameterFlag.Optional
    details.layerSortKey = -2 * (not is_vector) - bool(is_optional)
    context.addLayerToLoadOnCompletion(uri, details)
    if style and not destination.appends:
        context.layerToLoadOnCompletionDetails(uri).setPostProcessor(Styler(style))
