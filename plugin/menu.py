"""Plugins > Slash Piles: every algorithm and model, in the order of the work."""

from functools import partial
from itertools import groupby
from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtWidgets import QMenu, QWidget

from ..processing_provider.bundled_models import bundled_models
from ..processing_provider.provider import ALGORITHMS


def build_menu(provider: QgsProcessingProvider, parent: QWidget) -> QMenu:
    menu = QMenu(provider.name(), parent)
    menu.setIcon(provider.icon())
    models = bundled_models()
    names = [algorithm.ID for algorithm in ALGORITHMS] + [model.name() for model in models]
    for _, group in groupby(map(provider.algorithm, names), lambda found: found.group()):
        for algorithm in group:
            menu.addAction(f"{algorithm.displayName()}…", partial(open_dialog, algorithm.id()))
        menu.addSeparator()
    # The toolbox offers "Edit Model" only for the user's own models.
    designer = menu.addMenu("Open in the Model Designer")
    for model in models:
        designer.addAction(model.displayName(), partial(open_in_designer, model.path))
    return menu


def open_dialog(algorithm_id: str) -> None:
    from qgis import processing

    processing.execAlgorithmDialog(algorithm_id)


def open_in_designer(path: Path) -> QWidget:
    """Opens a copy, so that saving asks for a new file and an update cannot undo the edits."""
    from processing.modeler.ModelerDialog import ModelerDialog

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(path))
    dialog = ModelerDialog.create(model)
    dialog.show()
    return dialog
