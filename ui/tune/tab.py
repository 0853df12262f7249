"""The Tune tab: sweeps, fits, and hands the new posterior to the Find tab."""

import os
import shutil
import time
from itertools import count
from pathlib import Path

from qgis.core import QgsApplication

from ...core.errors import OutputError
from ...processing_provider.adapter.needs import BY_ALGORITHM
from ...processing_provider.adapter.packages import require
from ..algorithm_run import AlgorithmRun
from ..find.form import FindForm
from ..layout import Note, button
from ..page import Page
from ..status import Status
from ..tab import Tab
from .form import POSTERIOR, KnownPiles
from .outcome import Outcome

PURPOSE = (
    "Scores many settings against piles that you know, and fits a posterior to the scores. A few "
    "dozen piles will do. If they cover only part of the CHM, give that part as the boundary."
)


class TuneTab(Tab):
    TITLE = "Tune"

    def __init__(self, find: FindForm) -> None:
        super().__init__()
        self._find, self.folder = find, Path()
        self.known, self.outcome, self.survey_note = KnownPiles(), Outcome(find), Note()
        self.page, self.status, self.run = Page(), Status(), AlgorithmRun(self)
        self.tune_button = button(
            "Tune to my site",
            "Sweep and fit in the background, then load the posterior in the Find tab.",
            self.status.guarded(self._tune),
        )
        self.page.lay_out(Note(PURPOSE), self.survey_note, self.known, self.outcome)
        self.page.fill(self, self.status, self.tune_button)
        self.status.watch(self.run)
        self.run.busy_changed.connect(self.tune_button.setDisabled)
        self.run.succeeded.connect(self._load)
        self.run.failed.connect(self._keep_what_is_whole)
        self.outcome.use_button.clicked.connect(self._say_used)
        for changed in (find.survey.chm_changed, find.survey.ortho_changed):
            changed.connect(self._name_survey)
        self._name_survey()

    def shut_down(self) -> None:
        super().shut_down()
        self.run.stop()

    def _name_survey(self) -> None:
        layers = (box.chosen() for box in self._find.survey.layer_boxes.values())
        names = "".join(f"“{layer.name()}”, " for layer in layers if layer)
        self.survey_note.say(f"From the Find tab: {names}the prescription and the form score.")

    def _tune(self) -> None:
        require(BY_ALGORITHM["slashpiles:fit"])  # now, so that a long sweep is not run for nothing
        folder = self._unused_folder()
        steps = self.known.steps(self._find, folder)
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise OutputError(
                f"Cannot write in {folder.parent}: {error.strerror}. Choose another folder."
            ) from error
        self.folder = folder
        self.outcome.hide()
        self.status.say("Sweeping the settings, then fitting…")
        self.run.start(steps)

    def _unused_folder(self) -> Path:
        """Not a temporary one: the dock looks for its posterior again on another day."""
        profile = Path(QgsApplication.qgisSettingsDirPath(), "slashpiles")
        parent = Path(self.known.folder.filePath() or profile).absolute()
        folders = (parent / time.strftime(f"tuning_%Y-%m-%d_{number}") for number in count(1))
        return next(folder for folder in folders if not os.path.lexists(folder))

    def _load(self, warnings: list[str]) -> None:
        self._find.posterior_file.setFilePath(str(self.folder / POSTERIOR))
        self.outcome.show_results(self.run.results, self.folder, warnings)
        self.status.say("The Find tab now recommends from your site's posterior.")

    def _keep_what_is_whole(self) -> None:
        """A sweep is of use even if no model fits it."""
        if self.run.results and not self.run.was_cancelled:
            self.outcome.show_results(self.run.results, self.folder, [])
        else:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _say_used(self) -> None:
        self.status.say("The Find tab now has the sweep's choice.")
