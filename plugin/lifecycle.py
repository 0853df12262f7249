"""Adds the plugin to QGIS, and takes it away again."""

import sys
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt import sip

from ..processing_provider.provider import SlashPilesProvider
from .dock_switch import DockSwitch
from .menu import build_menu


class SlashPilesPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface  # None under qgis_process
        self.provider: SlashPilesProvider | None = None
        self.menu: Any = None
        self.switch: DockSwitch | None = None

    def initProcessing(self) -> SlashPilesProvider:
        """All that qgis_process calls."""
        if self.provider is None:
            _keep_task_threads()
            self.provider = SlashPilesProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)
        return self.provider

    def initGui(self) -> None:
        self.menu = build_menu(self.initProcessing(), self.iface.mainWindow())
        self.switch = DockSwitch(self.iface)
        separator = self.menu.insertSeparator(self.menu.actions()[0])
        self.menu.insertAction(separator, self.switch.action)
        self.iface.pluginMenu().addMenu(self.menu)

    def unload(self) -> None:
        if self.switch is not None:  # first, since the dock may be running an algorithm
            self.switch.remove()
        if self.menu is not None:
            self.iface.pluginMenu().removeAction(self.menu.menuAction())
            self.menu.deleteLater()
        if self.provider is not None and not sip.isdeleted(self.provider):
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.menu = self.provider = self.switch = None
        _show_modules_to_qgis()


def _keep_task_threads() -> None:
    """QGIS ends an idle task thread after 30 s, and empties every CRS that was first made on it.

    A run's temporary layers would lose their CRS, and so would later ones with the same code.
    Unloading does not undo this, because the layers outlive the plugin.
    """
    QgsApplication.taskManager().threadPool().setExpiryTimeout(-1)


def _show_modules_to_qgis() -> None:
    """QGIS forgets the modules that it saw imported, but misses packages on the way to them.

    Those would survive an upgrade of the plugin, with the old code in their attributes.
    """
    package = __name__.partition(".")[0]
    for name in [name for name in sys.modules if name.startswith(package + ".")]:
        __import__(name, fromlist=["__name__"])
