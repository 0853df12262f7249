"""The alpha that best gives the known counts of some plots, and how well it does on others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from ..errors import InputError
from ..field_models.metrics import metrics_of
from ..field_models.schemes import halves
from ..progress import Progress
from .survey import HECTARE, Survey

COMPUTED = np.arange(-5, 6) / 5  # totals are smooth in alpha, and are interpolated between these
ALPHAS = np.arange(-100, 101) / 100
HALVINGS = 200
FEWEST_TO_HALVE = 4

Weights = Callable[[Survey, Sequence[float], Progress], np.ndarray]


@dataclass(frozen=True)
class AlphaFit:
    alpha: float
    plots: np.ndarray  # a mask of those that it was fitted on
    errors: np.ndarray  # the RMSE per hectare at each of ALPHAS
    # For each halving: one half's alpha, and the other's errors per hectare with it and without.
    halvings: pd.DataFrame


def fit_alpha(
    survey: Survey, known: np.ndarray, weights: Weights, seed: int, progress: Progress
) -> AlphaFit:
    """Minimises the RMSE of objects per hectare, over the plots whose `known` is not NaN."""
    plots = ~np.isnan(known + survey.areas)
    part = survey.only(plots)
    if not len(part.members):
        raise InputError(
            "No plot has both a known count and a detected object, so alpha cannot be fitted. "
            "Fill in the counts, or leave the field of known counts empty."
        )
    hectares = survey.areas[plots] / HECTARE
    totals = np.array(
        [part.total(row)[plots] for row in weights(part, COMPUTED.tolist(), progress)]
    )
    estimated = PchipInterpolator(COMPUTED, totals)(ALPHAS) / hectares
    true, counted = known[plots] / hectares, survey.counts[plots] / hectares
    squares = (estimated - true) ** 2

    rows = []
    for split in halves(len(true), seed, HALVINGS if len(true) >= FEWEST_TO_HALVE else 0):
        best, test = _best(squares[:, split.train]), split.test
        fitted, plain = (metrics_of(true[test], v[test]) for v in (estimated[best], counted))
        rows.append((ALPHAS[best], fitted["rmse"], fitted["bias"], plain["rmse"], plain["bias"]))
    halvings = pd.DataFrame(rows, columns=["alpha", "rmse", "bias", "count_rmse", "count_bias"])
    alpha = float(ALPHAS[_best(squares)])

    progress.log(f"Fitted alpha = {alpha:g} on {len(true):,} of {len(known):,} plots.")
    if halvings.empty:
        progress.warn(
            f"Alpha was not checked: halving needs {FEWEST_TO_HALVE} plots with a known count."
        )
    if abs(alpha) == 1:
        progress.warn(
            "The fitted alpha is at the end of its range, so hiding alone does not explain the "
            "known counts. Look for missed or false objects, and check the counts."
        )
    return AlphaFit(alpha, plots, np.sqrt(squares.mean(axis=1)), halvings)


def _best(squares: np.ndarray) -> int:
    """Of alphas that do equally well, the one nearest to 0."""
    return int(np.lexsort((np.abs(ALPHAS), squares.mean(axis=1).round(9)))[0])
