"""`recommend` on the bundled posterior with 333 draws, and the parts of one redraw."""

from functools import partial
from pathlib import Path

from ...core.posterior import (
    RecommendSettings,
    accuracy_by_resolution,
    expected_accuracy,
    load_posterior,
    recommend,
    threshold_surface,
)
from ...core.posterior.space import Space
from ..harness import cost_in_qgis, print_table, seconds


def run(folder: Path) -> None:
    posterior, fixed = load_posterior(), RecommendSettings(0.1, 4)
    print_table(
        {"Call, at one resolution and weight": call.func.__name__, "ms": 1000 * seconds(call, 15)}
        for call in (
            partial(load_posterior),
            partial(recommend, posterior, fixed),
            partial(threshold_surface, posterior, fixed),
            partial(accuracy_by_resolution, posterior, fixed, 0.16, 0.38),
            partial(expected_accuracy, posterior, fixed, 0.16, 0.38),
        )
    )
    rows = []
    for search, resolution, weight, report in (
        ("Thresholds", 0.1, 4, None),
        ("Thresholds, with the report", 0.1, 4, folder / "report.html"),
        ("Thresholds and weight", 0.1, None, None),
        ("Everything", None, None, None),
    ):
        cost = cost_in_qgis("recommend", 2, RESOLUTION=resolution, WEIGHT=weight, REPORT=report)
        rows.append(
            {
                "Search": search,
                "Settings": Space.of(posterior, RecommendSettings(resolution, weight)).size,
                "First run (s)": cost.first,
                "Later runs (s)": cost.later,
                "Added memory (MB)": cost.megabytes,
            }
        )
    print_table(rows)
