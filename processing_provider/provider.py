"""The Slash Piles entry in the Processing toolbox."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithms.assess import Assess
from .algorithms.chm_from_cloud import ChmFromCloud
from .algorithms.chm_from_surface import ChmFromSurface
from .algorithms.compare_models import CompareModels
from .algorithms.detect import Detect
from .algorithms.export import Export
from .algorithms.field_model import FieldModel
from .algorithms.fit import Fit
from .algorithms.fuels import Fuels
from .algorithms.hidden_totals import HiddenTotals
from .algorithms.measure import Measure
from .algorithms.multiscale import Multiscale
from .algorithms.recommend import Recommend
from .algorithms.sample_site import SampleSite
from .algorithms.spectral_features import SpectralFeatures
from .algorithms.spectral_filter import SpectralFilter
from .algorithms.stem_diameters import StemDiameters
from .algorithms.summarize import Summarize
from .algorithms.sweep import Sweep
from .assets import ICON
from .bundled_models import bundled_models

# In the order of the work, which the plugin's menu follows.
ALGORITHMS = (
    SampleSite,
    ChmFromCloud,
    ChmFromSurface,
    Detect,
    SpectralFilter,
    Measure,
    Fuels,
    Summarize,
    Export,
    HiddenTotals,
    Assess,
    Multiscale,
    Recommend,
    Sweep,
    Fit,
    CompareModels,
    SpectralFeatures,
    FieldModel,
    StemDiameters,
)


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
