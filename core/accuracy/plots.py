"""Plots of detected against reference sizes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..report.figures import FAINT, INK
from .agreement import Agreement
from .sizes import Comparison
from .status import HIT, STATUS_COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def marker_area(count: int) -> float:
    """Smaller markers as they grow in number, in square points."""
    return float(np.clip(400 / np.sqrt(max(count, 1)), 2, 30))


def draw_sizes(figure: "Figure", matches: pd.DataFrame, sizes: list[Comparison]) -> None:
    for axes, size in zip(figure.subplots(1, len(sizes), squeeze=False)[0], sizes, strict=True):
        _against_reference(axes, *size.values(matches))
        axes.set(title=size.caption, xlabel="Reference", ylabel="Detected")


def draw_volumes(
    figure: "Figure", matches: pd.DataFrame, volume: Comparison, found: Agreement
) -> None:
    """The regression beside the Bland-Altman plot."""
    detected, field = volume.values(matches)
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    _against_reference(left, detected, field)
    if np.isfinite(found.slope):
        left.axline((0, found.intercept), slope=found.slope, color=INK, linewidth=1)
    left.set(title="Regression", xlabel="Field paraboloid (m³)", ylabel=volume.caption)

    mean, difference = (field + detected) / 2, field - detected
    beyond = found.beyond(difference)
    _scatter(right, mean, difference)
    right.scatter(mean[beyond], difference[beyond], marker_area(found.count), color=INK)
    right.axhline(0, color=FAINT, linewidth=1, linestyle=":")
    for level, dashes in ((found.mean_difference, "-"), (found.low, "--"), (found.high, "--")):
        if np.isfinite(level):
            right.axhline(level, color=INK, linewidth=1, linestyle=dashes)
    right.set(title="Bland-Altman", xlabel="Mean of the two (m³)", ylabel="Field - detected (m³)")


def _against_reference(axes: "Axes", detected: np.ndarray, reference: np.ndarray) -> None:
    top = 1.08 * np.nanmax(np.maximum(detected, reference))
    axes.axline((0, 0), slope=1, color=FAINT, linewidth=1, linestyle=":")
    _scatter(axes, reference, detected)
    axes.set(xlim=(0, top), ylim=(0, top), box_aspect=1)


def _scatter(axes: "Axes", x: np.ndarray, y: np.ndarray) -> None:
    axes.scatter(x, y, marker_area(len(x)), color=STATUS_COLOURS[HIT], alpha=0.7, linewidths=0)
