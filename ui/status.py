"""The foot of a tab: what is happening, its progress, and Cancel."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from ..core.errors import SlashPilesError
from .algorithm_run import AlgorithmRun
from .background import Job
from .layout import Note, row, tool_button


class Status(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.note, self.bar = Note(), QProgressBar()
        self.cancel_button = tool_button("Cancel", "Stop, and keep nothing.", self._cancel)
        self._running = row(self.bar, self.cancel_button)
        self._watched: list[Job | AlgorithmRun] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.note)
        layout.addWidget(self._running)
        self._running.hide()
        self.say = self.note.say
        self.say()

    def watch(self, work: Job | AlgorithmRun) -> None:
        self._watched.append(work)
        work.progressed.connect(self._advance)
        work.busy_changed.connect(self._show_progress)
        work.failed.connect(self.warn)

    def warn(self, text: str) -> None:
        self.say(text, warning=True)

    def drop_warning(self) -> None:
        if self.note.styleSheet():
            self.say()

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """The action as a slot, whose errors appear here."""

        def slot(*arguments: Any) -> None:
            try:
                action(*arguments)
            except SlashPilesError as error:
                self.warn(str(error))

        return slot

    def _advance(self, percent: float) -> None:
        self.bar.setValue(round(percent))

    def _show_progress(self) -> None:
        self.bar.setValue(0)
        self._running.setVisible(any(work.is_busy for work in self._watched))

    def _cancel(self) -> None:
        self.say("Cancelled.")
        for work in self._watched:
            work.cancel()
