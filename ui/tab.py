"""What the dock asks of a tab."""

from typing import ClassVar

from qgis.PyQt.QtWidgets import QWidget


class Tab(QWidget):
    TITLE: ClassVar[str]
    is_open = False

    def enter(self) -> None:
        """The tab has come into view, and may use the map."""
        self.is_open = True

    def leave(self) -> None:
        """It is out of view. Give the map back."""
        self.is_open = False

    def shut_down(self) -> None:
        """The plugin is being unloaded. Stop all work, and leave nothing in QGIS."""
        self.leave()
