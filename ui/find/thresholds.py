"""The shape thresholds. Each follows the recommendation until the user moves it."""

from qgis.PyQt.QtCore import QSignalBlocker, pyqtSignal

from ...core.detection.settings import DetectionSettings
from ...core.posterior.intervals import Interval
from ...core.posterior.recommendation import Recommendation
from ..controls import SliderBox
from ..layout import Note, Section, button, row, tool_button
from .plots import HeatMap

RECOMMENDED = {"convexity": "Convexity", "circle_fit": "Circle fit"}
LABELS = RECOMMENDED | {"min_form": "Form"}


class Thresholds(Section):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__("Thresholds")
        declared = DetectionSettings.declared()
        self.sliders = {name: SliderBox(declared[name]) for name in LABELS}
        self.own: set[str] = set()  # those that the user has set
        self._best: dict[str, Interval | None] = dict.fromkeys(RECOMMENDED)
        self.heat_map, self.summary, self.notes = HeatMap(), Note(), Note()
        self.follow_button = tool_button(
            "Use", "Go back to the recommended thresholds, and follow them.", self.follow
        )
        self.circle_button = button(
            "Switch the circle test off",
            "The study's piles were round. Long machine piles fail this test.",
            lambda: self.sliders["circle_fit"].put(0),
        )
        self.form.addRow(row(self.summary, self.follow_button))
        self.form.addRow(self.heat_map)
        for name, label in LABELS.items():
            self.form.addRow(label, self.sliders[name])
            self.sliders[name].changed.connect(self._moved)
        self.form.addRow(self.notes)
        self.form.addRow(self.circle_button)
        self.heat_map.moved.connect(self.take)
        self._show()

    @property
    def point(self) -> tuple[float, float]:
        return self.sliders["convexity"].get(), self.sliders["circle_fit"].get()

    def recommend(self, recommendation: Recommendation | None) -> None:
        """Emits nothing: whoever recommends also refreshes what depends on it."""
        self._best = {name: getattr(recommendation, name, None) for name in RECOMMENDED}
        lines = [
            f"{RECOMMENDED[name].lower()} {best.value:.2f} ({best.low:.2f} to {best.high:.2f})"
            for name, best in self._best.items()
            if best
        ]
        self.summary.say("Recommended (95% interval):" if lines else "No recommendation.", *lines)
        with QSignalBlocker(self):
            self._put_best()

    def follow(self) -> None:
        self.own.clear()
        self._put_best()

    def _put_best(self) -> None:
        for name, best in self._best.items():
            if best and name not in self.own:
                with QSignalBlocker(self.sliders[name]):
                    self.sliders[name].put(round(best.value, 2))
        self._show()

    def take(self, *point: float) -> None:
        """A convexity and a circle fit, as the user's own."""
        for name, value in zip(RECOMMENDED, point, strict=True):
            with QSignalBlocker(self.sliders[name]):
                self.sliders[name].put(value)
        self.own |= RECOMMENDED.keys()
        self._show()

    def _moved(self) -> None:
        self.own |= {name for name in RECOMMENDED if self.sliders[name] is self.sender()}
        self._show()

    def _show(self) -> None:
        self.heat_map.place_marker(*self.point)
        self.follow_button.setEnabled(any(self._best[name] for name in self.own))
        self.changed.emit()
