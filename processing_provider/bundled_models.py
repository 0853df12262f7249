"""The models that ship with the plugin: every .model3 file in `models`, named after its file."""

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingModelAlgorithm

from ..core.errors import InputError, SlashPilesError
from .adapter.clouds import open_clouds_quietly
from .adapter.destinations import destinations_of
from .assets import MODELS


class BundledModel(QgsProcessingModelAlgorithm):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        if not self.fromFile(str(path)):
            raise InputError(f"{path.name} is not a Processing model. Reinstall the plugin.")

    def name(self) -> str:
        return self.path.stem

    def createInstance(self) -> "BundledModel":
        return BundledModel(self.path)

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """A step knows only its own inputs, so it could write over those of another step."""
        from .adapter.guards import check_destinations
        from .adapter.needs import require_packages

        open_clouds_quietly(self, parameters, context)
        accepted, message = super().checkParameterValues(parameters, context)
        try:
            if accepted:
                require_packages(self, parameters, context)
                destinations = destinations_of(self, parameters, context)
                check_destinations(destinations, self, parameters, context)
        except SlashPilesError as error:
            return False, str(error)
        return accepted, message

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> dict[str, Any]:
        open_clouds_quietly(self, parameters, context)  # a task has a context of its own
        return super().processAlgorithm(parameters, context, feedback)


def bundled_models() -> list[BundledModel]:
    return [BundledModel(path) for path in sorted(MODELS.glob("*.model3"))]
