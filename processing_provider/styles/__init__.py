"""How outputs look when they load. A style is a function of the layer."""

from .estimates import cell_errors, labelled_plots
from .plan import fuel_types, unit_totals
from .predictions import predicted, predicted_map, residuals
from .survey import (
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
    "PILE_COLOUR",
    "cell_errors",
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
