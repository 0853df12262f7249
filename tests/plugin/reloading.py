"""Run by `qgis --code`: loads, uses and unloads the plugin, and records what is left each time."""

import gc
import json
import os
import sys
import traceback
from pathlib import Path

import psutil
import qgis.utils
from qgis import processing
from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QEvent, QTimer
from qgis.PyQt.QtWidgets import QApplication


def use_and_unload():
    assert "slashpiles" in qgis.utils.plugins or (
        qgis.utils.loadPlugin("slashpiles") and qgis.utils.startPlugin("slashpiles")
    )
    switch = qgis.utils.plugins["slashpiles"].switch
    QApplication.processEvents()
    if switch.dock is None:
        switch.action.trigger()
    QApplication.processEvents()
    assert switch.dock.isVisible()
    found = processing.run("slashpiles:detect", {"CHM": os.environ["CHM"], "OUTPUT": "memory:"})
    assert found["COUNT"] > 0
    assert qgis.utils.unloadPlugin("slashpiles")


def leftovers():
    for _ in range(2):
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        QApplication.processEvents()
        gc.collect()
    process = psutil.Process()
    return {
        "widgets": len(QApplication.allWidgets()),
        "threads": process.num_threads(),
        "files": len(process.open_files()),
        "objects": len(gc.get_objects()),
        "megabytes": process.memory_info().rss / 1e6,
    }


def main():
    try:
        QgsProject.instance().addMapLayer(QgsRasterLayer(os.environ["CHM"]))
        rounds = []
        for _ in range(5):
            for _ in range(10):
                use_and_unload()
            rounds.append(leftovers())
        Path(os.environ["RECORD"]).write_text(json.dumps(rounds))
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)


QTimer.singleShot(0, main)
