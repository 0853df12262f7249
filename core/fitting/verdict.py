"""What a fitted posterior recommends, beside what the sweep really scored there."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..posterior.columns import F_SCORE, MAX_AREA, MAX_HEIGHT, RESOLUTION, WEIGHT
from ..posterior.recommendation import Recommendation, recommend, recommended_point
from ..posterior.settings import RecommendSettings
from ..posterior.space import Space
from ..posterior.surface import pinned_space
from ..progress import SILENT, Progress
from .fit import Fit
from .table import SETTINGS

NOTABLE_SHORTFALL = 0.05  # of F-score


@dataclass(frozen=True, eq=False)
class Verdict:
    settings: RecommendSettings
    found: Recommendation
    point: dict[str, float]  # the recommended setting, by sweep column
    nearest: pd.Series  # the row of the sweep
    best: pd.Series  # of the rows with the highest F-score, the nearest

    @classmethod
    def of(cls, fit: Fit, progress: Progress = SILENT) -> "Verdict":
        """For the height and area that scored best, and the model's best cell size and weight."""
        table, posterior = fit.table, fit.posterior
        scores = table.groupby([MAX_HEIGHT, MAX_AREA])[F_SCORE].agg(["max", "mean"])
        height, area = scores.sort_values(["max", "mean"], ascending=False).index[0]
        axes = pinned_space(posterior, RecommendSettings(max_height=height, max_area=area)).axes
        cell = table[RESOLUTION].iloc[(table[RESOLUTION] - axes[RESOLUTION][0]).abs().argmin()]
        settings = RecommendSettings(cell, int(axes[WEIGHT][0]), height, area)
        found = recommend(posterior, settings, progress)
        point = recommended_point(Space.of(posterior, settings), found)
        top = table[table[F_SCORE] == table[F_SCORE].max()]
        spans = np.ptp(table[list(SETTINGS)].to_numpy(), axis=0).clip(min=1e-9)

        def nearest(rows: pd.DataFrame) -> pd.Series:
            gaps = (rows[list(SETTINGS)].to_numpy() - [point[c] for c in SETTINGS]) / spans
            return rows.iloc[(gaps**2).sum(axis=1).argmin()]

        return cls(settings, found, point, nearest(table), nearest(top if len(top) else table))

    @property
    def warning(self) -> str | None:
        if not self.best[F_SCORE] - self.nearest[F_SCORE] > NOTABLE_SHORTFALL:
            return None
        return (
            f"The row nearest to this model's recommendation scored an F of "
            f"{self.nearest[F_SCORE]:.2f}, and the best row {self.best[F_SCORE]:.2f}. To find the "
            "most piles, prefer the setting that the sweep chose."
        )
