"""Runs the core without blocking the window.

Each run has a fresh Python thread, since pyproj crashes on QGIS's pooled ones.
"""

import traceback
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from typing import Any

from qgis.core import Qgis, QgsMessageLog
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ..core.errors import SlashPilesError
from ..core.progress import Progress
from ..processing_provider.adapter.packages import PackageError

Work = Callable[[Progress], Any]


class Job(QObject):
    """One piece of work at a time: a new one cancels the last, which then reports nothing."""

    progressed = pyqtSignal(float)  # percent
    warned = pyqtSignal(str)
    failed = pyqtSignal(str)
    busy_changed = pyqtSignal(bool)
    _reported = pyqtSignal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._cancelled: Event | None = None  # of the current run
        self._threads: list[Thread] = []
        self._reported.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._cancelled is not None

    def start(self, work: Work, done: Callable[[Any], None]) -> None:
        """`work` must not touch QGIS's layers or widgets. `done` gets its result, and may."""
        self.cancel()
        self._cancelled = Event()
        thread = Thread(target=self._run, args=(work, done, self._cancelled), name="slashpiles")
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        thread.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        if self._cancelled is not None:
            self._cancelled.set()
            self._cancelled = None
            self.busy_changed.emit(False)

    def stop(self) -> None:
        """Cancel, and wait until no thread runs the plugin's code."""
        self.cancel()
        for thread in self._threads:
            thread.join()

    def _run(self, work: Work, done: Callable[[Any], None], cancelled: Event) -> None:
        def send(receiver: Callable[..., None], *values: Any) -> None:
            self._reported.emit(cancelled, partial(receiver, *values))

        progress = Progress(
            report=lambda share: send(self.progressed.emit, 100 * share),
            is_cancelled=cancelled.is_set,
            warn=partial(send, self.warned.emit),
        )
        try:
            send(self._finish, done, work(progress))
        except Exception as error:
            send(self._finish, self.failed.emit, _explained(error))

    def _deliver(self, cancelled: Event, report: Callable[[], None]) -> None:
        if not cancelled.is_set():
            report()

    def _finish(self, receiver: Callable[[Any], None], result: Any) -> None:
        self._cancelled = None
        self.busy_changed.emit(False)
        receiver(result)


def _explained(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        error = PackageError([str(error.name).partition(".")[0]])
    if isinstance(error, SlashPilesError):
        return str(error)
    QgsMessageLog.logMessage(traceback.format_exc(), "Slash Piles", Qgis.MessageLevel.Critical)
    return f"Unexpected error: {error!r}. The details are in the Log Messages panel."
