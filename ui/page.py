"""A tab's scrolling form, and the foot that stays in view beneath it."""

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QFrame,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from .controls import WheelGuard, describe
from .layout import MARGINS


class Page(QScrollArea):
    def fill(self, tab: QWidget, *beneath: QWidget) -> None:
        foot = QVBoxLayout()
        foot.setContentsMargins(MARGINS)
        for widget in beneath:
            foot.addWidget(widget)
        layout = QVBoxLayout(tab)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self, 1)
        rule = QFrame()
        rule.setFrameShape(QFrame.Shape.HLine)
        rule.setFrameShadow(QFrame.Shadow.Sunken)
        layout.addWidget(rule)
        layout.addLayout(foot)

    def lay_out(self, *sections: QWidget) -> None:
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(MARGINS)
        for section in sections:
            layout.addWidget(section)
        layout.addStretch()
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        guard = WheelGuard(self)
        for control in page.findChildren((QSlider, QAbstractSpinBox, QComboBox)):
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(guard)


def file_box(name: str, empty: str, formats: str) -> QgsFileWidget:
    box = QgsFileWidget()
    box.setFilter(formats)
    box.setDialogTitle(name)
    box.lineEdit().setPlaceholderText(empty)
    describe(box.lineEdit(), name, f"Leave it empty for {empty.lower()}.")
    return box
