"""The count, volume and tons of the piles that a tab shows."""

from collections.abc import Callable, Sequence
from typing import Any

from ..core.measures import METRIC, US_CUSTOMARY
from ..core.progress import Progress
from .background import Job
from .controls import ChoiceBox
from .layout import Note, counted

FIELDS = ("height_m", "diameter_m", "length_m", "width_m", "pile_type")  # what the fuels need


class Totals(Note):
    def __init__(self, feet: ChoiceBox) -> None:
        super().__init__()
        self.job, self._feet = Job(self), feet
        self._totals: Any = None
        font = self.font()
        font.setBold(True)
        self.setFont(font)
        self.setToolTip(
            "Gross volume and dry biomass, as Estimate fuels gives them with its default pile "
            "types and wood. The range spans other packing and composition."
        )
        feet.changed.connect(self._write)
        self.job.failed.connect(self.say)
        self.reset()

    def add_up(self, piles: Callable[[], Any]) -> None:
        """`piles` makes their data frame, off the window's thread."""

        def work(_: Progress) -> Any:
            from ..core.fuels import pile_totals

            return pile_totals(piles())

        self.job.start(work, self._keep)

    def add_up_rows(self, rows: Sequence[Sequence[Any]]) -> None:
        """Each row holds the `FIELDS` of one pile."""

        def frame() -> Any:
            from pandas import DataFrame

            return DataFrame(rows, columns=FIELDS).dropna(axis=1, how="all")

        self.add_up(frame)

    def reset(self) -> None:
        self.job.cancel()
        self._keep(None)

    def _keep(self, totals: Any) -> None:
        self._totals = totals
        self._write()

    def _write(self) -> None:
        totals, system = self._totals, US_CUSTOMARY if self._feet.get() else METRIC
        if not (totals and totals.piles):
            self.say()
            return
        mass, low, high = (
            f"{kg / system.mass.size:,.{int(totals.biomass_kg < 100 * system.mass.size)}f}"
            for kg in (totals.biomass_kg, totals.low_kg, totals.high_kg)
        )
        self.say(
            f"{counted(totals.piles, 'pile')}, {totals.gross_m3 / system.volume.size:,.0f} "
            f"{system.volume.label}, {mass} {system.mass.label} ({low} to {high})",
            f"Not measured: {totals.unsized:,}" if totals.unsized else "",
        )
