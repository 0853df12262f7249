"""The sweep table: a row for each setting, under the study's column names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..accuracy.scores import detection_rates
from ..accuracy.sizes import MAPES
from ..posterior.columns import (
    CIRCLE_FIT,
    CONTINUOUS,
    CONVEXITY,
    MAX_AREA,
    MAX_HEIGHT,
    RESOLUTION,
    WEIGHT,
)
from ..progress import Progress
from .blocks import SiteBlocks
from .resolutions import Level
from .scoring import Tally, tally_of
from .settings import SweepSettings
from .survey import Survey

SETTINGS = (*CONTINUOUS, WEIGHT)
AXES = (RESOLUTION, MAX_HEIGHT, MAX_AREA, CONVEXITY, CIRCLE_FIT, WEIGHT)  # the last varies fastest


def score_grid(
    survey: Survey,
    levels: Sequence[Level],
    blocks: SiteBlocks,
    settings: SweepSettings,
    progress: Progress,
) -> tuple[pd.DataFrame, Tally]:
    """The table, and the same rows' counts by block."""
    grid, weights = settings.grid, survey.weights(settings)
    searches = survey.candidates(levels, settings, progress.part(0, 0.9))
    parts = []
    for done, candidates in enumerate(searches):
        step = progress.part(0.9, 1).part(done / len(searches), (done + 1) / len(searches))
        parts.append(tally_of(candidates, survey.truth, blocks, settings, weights, step))
    tally = Tally.joined(parts)
    values = (
        [level.resolution for level in levels],
        grid.max_heights,
        grid.max_areas,
        grid.convexities,
        grid.circle_fits,
        weights,
    )
    table = pd.MultiIndex.from_product(values, names=AXES).to_frame(index=False)[list(SETTINGS)]
    tp, fp = tally.tp.sum(axis=1, dtype=np.int64), tally.fp.sum(axis=1, dtype=np.int64)
    counts = {"tp": tp, "fp": fp, "fn": len(survey.truth.piles) - tp}
    errors = dict(zip(MAPES, tally.errors.T, strict=True))
    return table.assign(**counts, **detection_rates(**counts), **errors), tally


def shape_of(table: pd.DataFrame) -> tuple[int, ...]:
    return tuple(table[column].nunique() for column in AXES)
