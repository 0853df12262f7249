"""What the bundled posterior recommends for a swept site, and what that really scores there."""

from dataclasses import replace

from ..posterior.columns import F_SCORE, MAX_AREA, MAX_HEIGHT, WEIGHT
from ..posterior.file import load_posterior
from ..posterior.recommendation import recommend
from ..posterior.settings import RecommendSettings
from ..progress import SILENT, Progress
from .settings import SweepGrid
from .sweep import Sweep
from .table import score_grid

EXPECTED = "expected_f"


def bundled_recommendation(
    sweep: Sweep, prescription: dict[str, float] | None = None, progress: Progress = SILENT
) -> dict[str, float | None]:
    """A row like the table's, at the finest cell size, with the F-score that the study expects.

    `prescription` gives the maximum height and area by column. Without it they are the defaults.
    """
    level, fixed, posterior = sweep.levels[0], sweep.settings.detection, load_posterior()
    asked = RecommendSettings(level.resolution, 0 if sweep.survey.ortho is None else None)
    limits = prescription or {MAX_HEIGHT: asked.max_height, MAX_AREA: asked.max_area}
    asked = replace(
        asked,
        max_height=max(limits[MAX_HEIGHT], fixed.min_height),
        max_area=max(limits[MAX_AREA], fixed.min_area),
    )
    if asked.weight is None:  # the open search only suggests a weight
        suggested = recommend(posterior, asked, progress.part(0, 0.1))
        asked = replace(asked, weight=int(suggested.weight.value) if suggested.weight else 0)
    found = recommend(posterior, asked, progress.part(0.1, 0.2))
    convexity, circle_fit = (
        (threshold.value if threshold else 0,) for threshold in (found.convexity, found.circle_fit)
    )
    grid = SweepGrid((asked.max_height,), (asked.max_area,), convexity, circle_fit)
    settings = replace(sweep.settings, grid=grid)
    quiet = replace(progress, log=SILENT.log, warn=SILENT.warn)  # the sweep has said it all
    table, _ = score_grid(sweep.survey, [level], sweep.blocks, settings, quiet.part(0.2, 1))
    (row,) = table[table[WEIGHT] == asked.weight].to_dict("records")
    expected = found.intervals[F_SCORE]
    return {**row, EXPECTED: expected.value if expected else None}
