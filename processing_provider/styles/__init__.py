"""How outputs look when they load. A style is a function of the layer."""

from .estimates import cell_errors, labelled_plots
from .plan import fuel_types, unit_totals
from .predictions import chances, diameters, predicted, predicted_map, residuals
from .survey import (
    IS_CHM,
    PILE_COLOUR,
    heights,
    matches,
    outline,
    piles,
    reference,
    rejected,
    terrain,
    units,
)

__all__ = [
    "IS_CHM",
    "PILE_COLOUR",
    "cell_errors",
    "chances",
    "diameters",
    "fuel_types",
    "heights",
    "labelled_plots",
    "matches",
    "outline",
    "piles",
    "predicted",
    "predicted_map",
    "reference",
    "rejected",
    "residuals",
    "terrain",
    "unit_totals",
    "units",
]
