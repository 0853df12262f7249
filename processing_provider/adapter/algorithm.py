"""The base of every algorithm: read the inputs, compute on a fresh thread, write the outputs."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar

from qgis.core import (  # type: ignore[attr-defined]
    Qgis,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ...core.errors import SlashPilesError
from ...core.progress import Progress
from ..assets import ICON
from .delivery import Delivery
from .destinations import destinations_of
from .form import POINTS, Form
from .guards import check_destinations
from .inputs import Inputs, ParameterReader
from .loading import load_when_done
from .needs import require_packages
from .packages import PackageError
from .staging import staging
from .worker import on_fresh_thread, progress_of

# By output key: a data frame, a number, or the text of a file. Unwanted outputs are ignored.
Outputs = dict[str, Any]
Parameters = dict[str, Any]


class Algorithm(Form):
    """A subclass sets the constants, and writes `declare` and `compute`."""

    ID: ClassVar[str]
    TITLE: ClassVar[str]
    GROUP: ClassVar[str]
    HELP: ClassVar[str]  # paragraphs; the first is the summary in the toolbox
    FORCE_LAYER_NAMES: ClassVar[bool] = False

    def declare(self) -> None:
        """Add the parameters and outputs, with the methods of `Form`."""
        raise NotImplementedError

    def compute(self, inputs: Inputs, progress: Progress) -> Outputs:
        """Call the core. This runs on a thread of its own, so it must not touch QGIS."""
        raise NotImplementedError

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return self.TITLE

    def group(self) -> str:
        return self.GROUP

    def groupId(self) -> str:
        return self.GROUP.lower().replace(" ", "")

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def shortHelpString(self) -> str:
        return "\n".join(" ".join(paragraph.split()) for paragraph in self.HELP.split("\n\n"))

    def shortDescription(self) -> str:
        return self.shortHelpString().partition("\n")[0]

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def initAlgorithm(self, configuration: Parameters | None = None) -> None:
        self.declare()

    def checkParameterValues(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """Lets the dialog refuse contradictory settings before it starts a task."""
        accepted, message = super().checkParameterValues(parameters, context)
        try:
            for group in self.setting_groups if accepted else ():
                ParameterReader(self, parameters, context).settings(group)
        except SlashPilesError as error:
            return False, str(error)
        return accepted, message

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Outputs:
        try:
            return self._run(parameters, context, progress_of(feedback or QgsProcessingFeedback()))
        except SlashPilesError as error:  # a cancel too: returning would report success
            raise QgsProcessingException(str(error)) from None
        except ModuleNotFoundError as error:
            missing = PackageError([str(error.name).partition(".")[0]])
            raise QgsProcessingException(str(missing)) from None

    def _run(
        self, parameters: Parameters, context: QgsProcessingContext, progress: Progress
    ) -> Outputs:
        require_packages(self, parameters, context)
        destinations = destinations_of(self, parameters, context)
        check_destinations(destinations, self, parameters, context)
        with staging(destinations) as paths:
            values = ParameterReader(self, parameters, context, progress).all()
            inputs = Inputs(values, frozenset(d.key for d in destinations), paths)
            results = on_fresh_thread(
                lambda relay: self._compute_plain(inputs, relay), progress.part(0, 0.9)
            )
            delivery = Delivery(self, parameters, context, destinations, paths)
            results |= delivery.deliver(results, progress.part(0.9, 1))
        for destination in destinations:
            if (key := destination.key) in self.styles:
                style = self.styles[key]
                load_when_done(results[key], destination, context, style, self.FORCE_LAYER_NAMES)
        return results

    def _compute_plain(self, inputs: Inputs, progress: Progress) -> Outputs:
        from .frames import table_of

        results: Outputs = {}
        for key, value in self.compute(inputs, progress).items():
            output: Any = self.parameterDefinition(key)
            if output is None:
                results[key] = _plain_number(value)
            elif inputs.wants(key) and output.type() == "sink":
                empty = Qgis.WkbType.Point if output.dataType() == POINTS else Qgis.WkbType.Polygon
                results[key] = table_of(value, inputs.tables, empty)
            elif inputs.wants(key):
                results[key] = value
        return results


def _plain_number(value: Any) -> Any:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return None if math.isnan(value) else float(value)
    return value
