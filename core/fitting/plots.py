"""Plots of a fit and of a comparison."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..posterior.columns import F_SCORE, LABELS, caption
from ..posterior.plots import BLUE, ORANGE
from ..report.figures import FAINT, INK
from .predictive import PredictiveCheck
from .sampling import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHAIN_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7")
TRACE_POINTS = 500
TRACE_BAND = 7  # standard deviations between one parameter's trace and the next


def draw_parameters(figure: "Figure", sample: Sample) -> None:
    """A row for each parameter: its interval, and its traces. Dozens of panels would be slow."""
    intervals, traces = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
    summary, rows = sample.summary, -np.arange(len(sample.summary))
    slopes = summary.iloc[:-1]  # the dispersion is on another scale
    intervals.axvline(0, color=FAINT, linewidth=0.8)
    intervals.hlines(rows[:-1], slopes["low"], slopes["high"], color=BLUE, linewidth=2)
    intervals.plot(slopes["estimate"], rows[:-1], "o", color=INK, markersize=2.5)
    intervals.set_yticks(rows, summary["term"])
    intervals.set(xlabel="Coefficient", ylim=(rows[-1] - 0.7, 0.7))
    scaled = (sample.chains - summary["estimate"].to_numpy()) / summary["std_error"].to_numpy()
    kept = np.arange(0, scaled.shape[1], max(scaled.shape[1] // TRACE_POINTS, 1))
    for chain, colour in zip(scaled, CHAIN_COLOURS, strict=True):
        traces.plot(kept, rows + chain[kept] / TRACE_BAND, color=colour, linewidth=0.3, alpha=0.7)
    traces.set(xlabel="Draw", xmargin=0)


def draw_predictive(figure: "Figure", check: PredictiveCheck, response: str) -> None:
    panels = figure.subplots(1, 4, width_ratios=(3, 3, 2, 2))
    curves = {"Density": check.density, "Cumulative share": check.cumulative}
    for axes, (label, (values, tables)) in zip(panels, curves.items(), strict=False):
        axes.plot(values, tables[1:].T, color=BLUE, linewidth=0.5, alpha=0.25)
        axes.plot(values, tables[0], color=INK, linewidth=1.2)
        axes.set(xlabel=LABELS[response], ylabel=label)
        if response != F_SCORE:
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    shown = zip(panels[2:], check.p_values.items(), check.statistics.T, strict=True)
    for axes, (label, p_value), values in shown:
        axes.hist(values[1:], 20, color=BLUE, alpha=0.5, histtype="stepfilled")
        axes.axvline(values[0], color=INK, linewidth=1.2)
        axes.set(xlabel=label, title=f"p = {p_value:.2f}", yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(2))


def draw_misfit(
    figure: "Figure",
    curves: Mapping[str, tuple[np.ndarray, np.ndarray, pd.DataFrame]],
    marks: Mapping[str, float],
) -> None:
    """`curves` holds, by setting: values, the model's F-score at them, and the sweep's rows."""
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (column, (values, expected, rows)) in zip(panels, curves.items(), strict=True):
        axes.plot(values, expected, color=BLUE, linewidth=1.2)
        axes.plot(rows[column], rows[F_SCORE], "o", color=INK, markersize=4)
        axes.axvline(marks[column], color=ORANGE, linewidth=1)
        axes.set(xlabel=caption(column), ylim=(-0.04, 1.04))
    panels[0].set_ylabel(LABELS[F_SCORE])


def draw_comparison(figure: "Figure", table: pd.DataFrame) -> None:
    gaps, weights, fits = figure.subplots(1, 3, sharey=True)
    rows = -np.arange(len(table))
    gaps.axvline(0, color=FAINT, linewidth=0.8)
    gaps.errorbar(-table["elpd_diff"], rows, xerr=2 * table["dse"], fmt="o", color=BLUE, ms=4)
    gaps.set_yticks(rows, [f"Model {number}" for number in table["model"]])
    gaps.set_xlabel("ELPD against the best")
    weights.barh(rows, table["weight"], 0.5, color=BLUE)
    weights.set(xlabel="Stacking weight", xlim=(0, 1))
    fits.hlines(rows, table["r2_low"], table["r2_high"], color=BLUE)
    fits.plot(table["r2"], rows, "o", color=BLUE, markersize=4)
    fits.set_xlabel("Bayesian R²")
