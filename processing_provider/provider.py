"""The Slash Piles entry in the Processing toolbox."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithms.assess import Assess
from .algorithms.detect import Detect
from .algorithms.measure import Measure
from .algorithms.recommend import Recommend
from .algorithms.sample_site import SampleSite
from .algorithms.spectral_filter import SpectralFilter
from .assets import ICON
from .bundled_models import bundled_models

# In the order of the work, which the plugin's menu follows.
ALGORITHMS = (SampleSite, Detect, SpectralFilter, Measure, Assess, Recommend)


class SlashPilesProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "slashpiles"

    def name(self) -> str:
        return "Slash Piles"

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def loadAlgorithms(self) -> None:
        # New objects each time: a refresh deletes the earlier ones.
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
        for model in bundled_models():
            self.addAlgorithm(model)
