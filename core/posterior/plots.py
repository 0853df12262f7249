"""Plots of a recommendation."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from ..report.figures import INK
from .accuracy import Curve
from .columns import CIRCLE_FIT, CONVEXITY, F_SCORE, LABELS, RESOLUTION, WEIGHT, caption
from .surface import ThresholdSurface

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#0072b2"
ORANGE = "#ff7f00"


def draw_surface(figure: "Figure", surface: ThresholdSurface, optima: np.ndarray) -> None:
    axes = figure.subplots()
    mesh = axes.pcolormesh(surface.convexity, surface.circle_fit, surface.score.T, vmin=0, vmax=1)
    places, counts = np.unique(optima, axis=0, return_counts=True)
    sizes = 4 + 40 * counts / counts.max()
    axes.scatter(places[:, 0], places[:, 1], s=sizes, c="white", edgecolors=INK, linewidths=0.6)
    axes.set(xlabel=caption(CONVEXITY), ylabel=caption(CIRCLE_FIT), box_aspect=1)
    figure.colorbar(mesh, label="Balanced score")


def draw_choices(
    figure: "Figure", draws: Mapping[str, np.ndarray], tried: Mapping[str, np.ndarray]
) -> None:
    """For each setting that was searched, the share of draws in which each value is best."""
    for axes, (column, values) in zip(_panels(figure, len(tried)), tried.items(), strict=True):
        shares = (draws[column][:, None] == values).mean(axis=0)
        axes.bar(values, shares, 0.85 * np.diff(values).min(), color=BLUE)
        axes.set(xlabel=caption(column))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if column == WEIGHT:
            axes.set_xticks(values)
    figure.axes[0].set_ylabel("Share of draws")


def draw_effects(
    figure: "Figure",
    effects: Mapping[str, Mapping[str, tuple[np.ndarray, ...]]],
    marks: Mapping[str, float],
) -> None:
    """`effects` holds, by setting and response: the values tried, the median, low and high."""
    responses = list(next(iter(effects.values())))
    grid = figure.subplots(len(responses), len(effects), sharex="col", sharey="row", squeeze=False)
    for panels, (column, curves) in zip(grid.T, effects.items(), strict=True):
        for axes, curve in zip(panels, curves.values(), strict=True):
            _band(axes, *curve, colour=BLUE)
            axes.axvline(marks[column], color=ORANGE, linewidth=1)
        panels[-1].set_xlabel(caption(column))
    for axes, response in zip(grid[:, 0], responses, strict=True):
        _name_response(axes, response)


def draw_resolutions(figure: "Figure", curves: Mapping[str, Mapping[int, Curve]]) -> None:
    for axes, (response, lines) in zip(_panels(figure, len(curves)), curves.items(), strict=True):
        colours = colormaps["viridis"](np.linspace(0, 0.85, len(lines)))
        for colour, (weight, curve) in zip(colours, lines.items(), strict=True):
            _band(axes, *curve, colour=colour, label=str(weight))
        axes.set_xlabel(caption(RESOLUTION))
        _name_response(axes, response)
    if len(lines) > 1:
        figure.axes[-1].legend(
            title=LABELS[WEIGHT],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=8,
            title_fontsize=8,
        )


def _panels(figure: "Figure", count: int) -> np.ndarray:
    return figure.subplots(1, count, squeeze=False)[0]


def _band(axes: "Axes", *curve: np.ndarray, colour: str, label: str = "") -> None:
    values, median, low, high = curve
    axes.fill_between(values, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(values, median, color=colour, linewidth=1.2, label=label)


def _name_response(axes: "Axes", response: str) -> None:
    axes.set_ylabel(LABELS[response])
    if response != F_SCORE:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
