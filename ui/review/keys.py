"""Single keys that work where the review has the focus, ahead of QGIS's own shortcuts."""

from collections.abc import Callable, Mapping
from typing import Any

from qgis.PyQt.QtCore import QEvent, QObject, Qt
from qgis.PyQt.QtGui import QKeySequence

Action = Callable[[], object]
ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down)
HELD = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


class Keys(QObject):
    """An event filter. `applies` says whether the keys are live in a widget just now."""

    def __init__(
        self,
        parent: QObject,
        actions: Mapping[Qt.Key, Action],
        undo: Action,
        applies: Callable[[QObject], bool],
    ) -> None:
        super().__init__(parent)
        self._actions, self._undo, self._applies = actions, undo, applies

    def eventFilter(self, watched: QObject, event: Any) -> bool:
        if event.type() not in (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride):
            return False
        action = None if event.modifiers() & HELD else self._actions.get(event.key())
        if event.matches(QKeySequence.StandardKey.Undo):
            action = self._undo
        if action is None or not self._applies(watched):
            return False
        event.accept()
        # A key that is held a moment too long must not decide piles unseen.
        repeats = event.isAutoRepeat() and event.key() not in ARROWS
        if event.type() == QEvent.Type.KeyPress and not repeats:
            action()
        return True
