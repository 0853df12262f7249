"""What a tuning found: the sweep's own choice, and the reports."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices

from ..find.form import FindForm
from ..layout import Note, Section, button, row
from .form import FIT_REPORT, SWEEP_REPORT

CHOICE = (
    "The sweep's own choice: convexity {CONVEXITY:.2f}, circle fit {CIRCLE_FIT:.2f} and spectral "
    "weight {BEST_WEIGHT}, for piles up to {MAX_HEIGHT:.3g} m and {MAX_AREA:.4g} m²."
)
HELD_OUT = (
    "On piles that took no part in choosing, its F-score is {HELD_OUT_F:.2f} "
    "({HELD_OUT_F_LOW:.2f} to {HELD_OUT_F_HIGH:.2f})."
)


class Outcome(Section):
    def __init__(self, find: FindForm) -> None:
        super().__init__("Result")
        self._find, self._folder = find, Path()
        self._results: Mapping[str, Any] = {}
        self.choice, self.warnings = Note(), Note()
        self.use_button = button(
            "Use the sweep's choice", "Put these five values in the Find tab.", self._use
        )
        self.reports = {
            name: button(text, "Open it in your browser.", partial(self._open, name))
            for name, text in ((SWEEP_REPORT, "Sweep report"), (FIT_REPORT, "Model report"))
        }
        for widget in (self.choice, self.use_button, row(*self.reports.values()), self.warnings):
            self.form.addRow(widget)
        self.hide()

    def show_results(self, results: Mapping[str, Any], folder: Path, warnings: list[str]) -> None:
        self._results, self._folder = results, folder
        known = {key for key, value in results.items() if isinstance(value, int | float)}
        lines = (("CONVEXITY", CHOICE), ("HELD_OUT_F", HELD_OUT))
        self.choice.say(*(line.format(**results) for key, line in lines if key in known))
        self.use_button.setEnabled("CONVEXITY" in known)
        for name, opener in self.reports.items():
            opener.setEnabled((folder / name).exists())
        self.warnings.say(*warnings, warning=True)
        self.show()

    def _use(self) -> None:
        find, chosen = self._find, self._results
        find.survey.weight.put(chosen["BEST_WEIGHT"])
        for name in ("max_height", "max_area"):
            find.controls[name].put(chosen[name.upper()])
        find.thresholds.take(chosen["CONVEXITY"], chosen["CIRCLE_FIT"])

    def _open(self, name: str) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._folder / name)))
