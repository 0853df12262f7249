"""The Review tab's buttons and keys."""

from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtWidgets import QFormLayout, QPushButton, QVBoxLayout

from ...core.detection.settings import MeasureSettings
from ...core.review import ACCEPTED, REJECTED
from ..find.form import FindForm
from ..layers import LayerBox, chm_box
from ..layout import MARGINS, Note, button, row
from ..status import Status
from ..tab import Tab
from ..totals import Totals
from .keys import Keys
from .mouse import ReviewMouse
from .pile_list import PileList, counted_sizes, tally
from .session import Session
from .spotlight import Spotlight
from .store import ID_FIELD

Key = Qt.Key


class ReviewTab(Tab):
    TITLE = "Review"

    def __init__(self, iface: Any, form: FindForm) -> None:
        """Outlines are measured with the CHM and settings of `form`."""
        super().__init__()
        self._iface, self._form, self._canvas = iface, form, iface.mapCanvas()
        self.session: Session | None = None
        self.layer_box = LayerBox(
            "Piles",
            "A layer from Detect piles or Measure piles.",
            Qgis.LayerFilter.PolygonLayer,
            lambda x: isinstance(x, QgsVectorLayer) and x.fields().lookupField(ID_FIELD) >= 0,
        )
        self.chm_box, self.piles, self.status = chm_box(), PileList(), Status()
        self.tally, self.saving = Note(), Note()
        self.totals = Totals(form.prescription.units)
        self.mouse = ReviewMouse(self, self._canvas, self.status)
        self._spotlight = Spotlight(self._canvas)
        self.buttons: dict[str, QPushButton] = {}
        self._actions: dict[Qt.Key, Callable[[], object]] = {
            Key.Key_Left: lambda: self.piles.step(-1),
            Key.Key_Up: lambda: self.piles.step(-1),
            Key.Key_Right: lambda: self.piles.step(1),
            Key.Key_Down: lambda: self.piles.step(1),
            Key.Key_Escape: self.mouse.pick,
        }
        self._lay_out()
        self._keys = Keys(self, self._actions, self._actions[Key.Key_U], self._has_keys)
        for widget in (self.piles, self._canvas, *self.buttons.values()):
            widget.installEventFilter(self._keys)
        self.chm_box.setLayer(form.survey.chm_box.chosen())
        self.chm_box.activated.connect(self._choose_chm)
        form.survey.chm_box.layerChanged.connect(self.chm_box.setLayer)
        self.piles.moved.connect(self._moved)
        self.layer_box.layerChanged.connect(self._open)
        self._refresh()

    def _lay_out(self) -> None:
        inputs = QFormLayout()
        inputs.addRow("Piles", self.layer_box)
        inputs.addRow("CHM", self.chm_box)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(MARGINS)
        layout.addLayout(inputs)
        make = self._button
        for widget in (
            self.tally,
            row(
                make("Accept", "A", "It is a pile.", lambda: self._decide(ACCEPTED)),
                make(
                    "Reject", "R", "It stays, but is not counted.", lambda: self._decide(REJECTED)
                ),
                make("Undo", "U", "Take back the last change.", lambda: self.session.undo()),
            ),
            self.piles,
            row(
                make("Redraw", "E", "Replace this pile's outline.", self._redraw),
                make("Move vertices", "V", "Use QGIS's vertex tool.", self._move_vertices),
            ),
            row(
                make("Draw new", "N", "Outline a missed pile.", self._draw),
                make("Restore", "D", "Show the dropped candidates in view.", self._show_dropped),
            ),
            self.status,
            self.saving,
            make("Save edits", "", "Save, and leave edit mode.", self._save),
            self.totals,
            make("Burn plan…", "", "Tons and smoke by unit, and waypoints.", self._plan),
        ):
            layout.addWidget(widget)

    def _button(self, text: str, key: str, help: str, action: Callable[[], object]) -> QPushButton:
        made = button(f"{text} ({key})" if key else text, help, self.status.guarded(action))
        made.clicked.connect(self._keep_keys)
        self.buttons[text] = made
        if key:
            self._actions[getattr(Key, f"Key_{key}")] = made.click
        return made

    def review(self, layer: QgsVectorLayer) -> None:
        self.layer_box.setLayer(layer)

    def enter(self) -> None:
        super().enter()
        self.layer_box.sift()
        if self.session is None:
            self._open()
        else:
            self.session.remeasurer.follows_edits = True
            self.session.reload()
            self._take_map()

    def leave(self) -> None:
        super().leave()
        self.mouse.hide_dropped()
        self.mouse.loan.give_back()
        self._spotlight.clear()
        if self.session is not None:
            self.session.remeasurer.follows_edits = False

    def shut_down(self) -> None:
        self.leave()
        self._close()
        self._canvas.removeEventFilter(self._keys)
        self.mouse.job.stop()
        self.totals.job.stop()
        self.mouse.loan.end()
        self._spotlight.remove()

    def _open(self) -> None:
        layer = self.layer_box.chosen()
        if self.session is not None and self.session.layer is layer:
            return
        self._close()
        if layer is not None and self.is_open:
            self.session = self.mouse.session = Session(layer, self.piles, self._canvas, self._chm)
            self.session.changed.connect(self._refresh)
            self.session.remeasurer.failed.connect(self.status.warn)
            self.session.remeasurer.follows_edits = True
            self.session.reload()
            self._take_map()

    def _close(self) -> None:
        self.mouse.hide_dropped()
        self.mouse.loan.give_back()
        if self.session is not None:
            self.session.end()
        self.session = self.mouse.session = None
        self.piles.show_piles([])
        self._refresh()

    def _take_map(self) -> None:
        self.mouse.pick()
        self._mark(follow=True)
        self.piles.setFocus()

    def _has_keys(self, widget: QObject) -> bool:
        on_map = self._canvas.mapTool() is self.mouse.click_tool
        return self.session is not None and (on_map or widget is not self._canvas)

    def _keep_keys(self) -> None:
        """A button that was clicked may become disabled, and the keys would go with its focus."""
        if not self._canvas.hasFocus():
            self.piles.setFocus()

    def _choose_chm(self) -> None:
        self._form.survey.chm_box.setLayer(self.chm_box.chosen())

    def _chm(self) -> tuple[Any, MeasureSettings]:
        return self._form.survey.chm(), MeasureSettings(self._form.survey.height_unit.get())

    def _decide(self, decision: str) -> None:
        self.mouse.pick()
        self.session.decide(decision)

    def _draw(self, fid: int | None = None) -> None:
        self._chm()  # better to hear that it is missing before drawing than after
        self.mouse.draw(fid)

    def _redraw(self) -> None:
        self._draw(self.piles.current.fid)

    def _show_dropped(self) -> None:
        self.mouse.show_dropped(self._form.survey.chm(), self._form.detection_settings())

    def _move_vertices(self) -> None:
        self._chm()
        self.mouse.pick()
        self._iface.setActiveLayer(self.session.layer)
        self.session.store.start_editing()
        self._iface.actionVertexToolActiveLayer().trigger()
        self.status.say("Click a vertex, then its new place. Each change is measured.")

    def _save(self) -> None:
        self.session.store.save()
        self.mouse.pick()

    def _plan(self) -> None:
        from qgis import processing

        given = {"INPUT": self.session.layer, "CHM": self.chm_box.chosen()}
        processing.execAlgorithmDialog("slashpiles:burnplan", given)

    def _moved(self) -> None:
        self._mark(follow=self.session is not None and not self.session.is_reloading)

    def _mark(self, follow: bool = False) -> None:
        if self.session is not None and self.is_open and (pile := self.piles.current):
            self._spotlight.mark(self.session.layer, pile.fid, follow)
        else:
            self._spotlight.clear()

    def _refresh(self) -> None:
        session = self.session
        self._mark()
        for made in self.buttons.values():
            made.setEnabled(session is not None)
        for text in ("Accept", "Reject", "Redraw", "Move vertices"):
            self.buttons[text].setEnabled(self.piles.current is not None)
        self.buttons["Undo"].setEnabled(session is not None and session.store.can_undo)
        self.buttons["Save edits"].setVisible(session is not None and session.layer.isEditable())
        if session is None:
            self.tally.say("Detect piles first, or load a layer of them.")
            self.saving.say()
            self.totals.reset()
        else:
            self.tally.say(tally(self.piles.piles))
            self.totals.add_up_rows(counted_sizes(self.piles.piles))
            risk = session.store.risk
            self.saving.say(risk or "Each decision is saved at once.", warning=bool(risk))
