"""Plugins > Slash Piles: every algorithm and model, in the order of the work."""

from functools import partial
from itertools import groupby
from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtWidgets import QMenu, QWidget

from ..processing_provider.bundled_models import BundledModel
from ..processing_provider.provider import ALGORITHMS


def build_menu(provider: QgsProcessingProvider, parent: QWidget) -> QMenu:
    menu = QMenu(provider.name(), parent)
    menu.setIcon(provider.icon())
    for group, algorithms in groupby(ALGORITHMS, lambda algorithm: algorithm.GROUP):
        submenu = menu.addMenu(group)
        for algorithm in algorithms:
            submenu.addAction(f"{algorithm.TITLE}…", partial(open_dialog, algorithm.ID))
    menu.addSeparator()
    # The toolbox offers "Edit Model" only for the user's own models.
    runner, designer = menu.addMenu("Models"), menu.addMenu("Open in the Model Designer")
    models = [found for found in provider.algorithms() if isinstance(found, BundledModel)]
    for model in sorted(models, key=BundledModel.displayName):
        runner.addAction(f"{model.displayName()}…", partial(open_dialog, model.name()))
        designer.addAction(model.displayName(), partial(open_in_designer, model.path))
    return menu


def open_dialog(name: str) -> None:
    from qgis import processing

    processing.execAlgorithmDialog(f"slashpiles:{name}")


def open_in_designer(path: Path) -> QWidget:
    """Opens a copy, so that saving asks for a new file and an update cannot undo the edits."""
    from processing.modeler.ModelerDialog import ModelerDialog

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(path))
    dialog = ModelerDialog.create(model)
    dialog.show()
    return dialog
