"""The Slash Piles entry in the Processing toolbox."""

from pkgutil import iter_modules

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import algorithms
from .adapter.algorithm import Algorithm
from .assets import ICON
from .bundled_models import bundled_models

# In the order of the work, which the plugin's menu follows.
GROUPS = ("Prepare", "Find", "Assess", "Tune", "Plan", "Field models")


def _algorithms() -> list[type[Algorithm]]:
    # QGIS unloads what `__import__` loads, but not what importlib does.
    names = [f"{algorithms.__name__}.{module.name}" for module in iter_modules(algorithms.__path__)]
    members = [value for n in names for value in vars(__import__(n, fromlist=["*"])).values()]
    found = {m.ID: m for m in members if isinstance(m, type) and hasattr(m, "ID")}
    return sorted(found.values(), key=lambda kind: GROUPS.index(kind.GROUP))


ALGORITHMS = _algorithms()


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
