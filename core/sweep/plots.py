"""The figures of a sweep's report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ..posterior.columns import CIRCLE_FIT, CONVEXITY, F_SCORE, caption
from ..report.figures import FAINT, INK
from .table import SETTINGS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73")
PANELS_ACROSS = 3
MAX_LABELS = 11  # along an axis


def varied(table: pd.DataFrame) -> list[str]:
    return [column for column in SETTINGS if table[column].nunique() > 1]


def through(table: pd.DataFrame, chosen: Mapping[str, float], free: Sequence[str]) -> pd.DataFrame:
    """The rows that differ from the chosen setting only in the `free` columns."""
    held = [column for column in SETTINGS if column not in free]
    return table[(table[held] == [chosen[column] for column in held]).all(axis="columns")]


def panel_rows(table: pd.DataFrame) -> int:
    return -(-len(varied(table)) // PANELS_ACROSS)


def draw_effects(
    figure: "Figure", table: pd.DataFrame, chosen: Mapping[str, float], scores: Mapping[str, str]
) -> None:
    """A panel for each parameter, and in it a line for each of `scores`, by column and label."""
    columns = varied(table)
    across = min(len(columns), PANELS_ACROSS)
    panels = figure.subplots(panel_rows(table), across, sharey=True, squeeze=False).ravel()
    for axes, column in zip(panels, columns, strict=False):
        rows = through(table, chosen, [column])
        if F_SCORE in scores:
            best = table.groupby(column)[F_SCORE].max()
            axes.plot(best.index, best, color=FAINT, lw=6, alpha=0.45, label="Best F-score")
        for order, ((score, label), colour) in enumerate(
            zip(scores.items(), COLOURS, strict=False)
        ):
            style = {"lw": 1, "ms": 2.5} if order else {"lw": 2, "ms": 4.5, "zorder": 3}
            axes.plot(rows[column], rows[score], "o-", color=colour, label=label, **style)
        axes.axvline(chosen[column], color=INK, lw=0.8, ls=":")
        axes.set_xlabel(caption(column))
        if len(rows) <= 7:
            axes.set_xticks(rows[column], [f"{value:g}" for value in rows[column]])
    for axes in panels[len(columns) :]:
        axes.remove()
    if F_SCORE in scores:
        panels[0].set_ylim(-0.03, 1.04)
    else:
        panels[0].set_ylim(bottom=0)
        panels[0].yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False, fontsize=8)


def draw_thresholds(figure: "Figure", table: pd.DataFrame, chosen: Mapping[str, float]) -> None:
    rows = through(table, chosen, [CONVEXITY, CIRCLE_FIT])
    grid = rows.pivot(index=CIRCLE_FIT, columns=CONVEXITY, values=F_SCORE)
    axes = figure.subplots()
    image = axes.imshow(grid, origin="lower", aspect="auto", cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="F-score")
    for axis, values in ((axes.xaxis, grid.columns), (axes.yaxis, grid.index)):
        ticks = range(0, len(values), -(-len(values) // MAX_LABELS))
        axis.set_ticks(ticks, [f"{values[tick]:g}" for tick in ticks])
        axis.set_label_text(caption(values.name))
    if max(grid.shape) <= MAX_LABELS:
        for y, scores in enumerate(grid.to_numpy()):
            for x, score in enumerate(scores):
                colour = "white" if score > 0.6 else INK
                axes.text(x, y, f"{score:.2f}", ha="center", va="center", color=colour, size=8)
    x, y = grid.columns.get_loc(chosen[CONVEXITY]), grid.index.get_loc(chosen[CIRCLE_FIT])
    axes.bar(x, 1, 1, y - 0.5, fill=False, edgecolor="#e69f00", lw=2.5, clip_on=False)
