"""The HTML report of a recommendation."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..progress import SILENT, Progress
from ..report.document import Report
from ..report.tables import shown
from . import plots
from .accuracy import accuracy_by_resolution
from .columns import (
    CIRCLE_FIT,
    CONTINUOUS,
    CONVEXITY,
    LABELS,
    MAX_AREA,
    MAX_HEIGHT,
    RESOLUTION,
    THRESHOLDS,
    WEIGHT,
    amount,
    caption,
)
from .contrast import contrasts
from .intervals import summarise
from .model import Posterior
from .notes import swept
from .recommendation import Recommendation, recommended_point
from .settings import RecommendSettings
from .space import Space, axis, reach
from .surface import threshold_surface
from .tables import contrast_table, format_of

MAX_COMPARED = 5  # resolutions, which make ten pairs


@dataclass(frozen=True)
class _Case:
    posterior: Posterior
    found: Recommendation
    space: Space
    point: dict[str, float]  # the recommended setting, by sweep column
    fixed: RecommendSettings  # with that setting's resolution and weight

    @classmethod
    def of(
        cls, posterior: Posterior, settings: RecommendSettings, found: Recommendation
    ) -> "_Case":
        space = Space.of(posterior, settings)
        point = recommended_point(space, found)
        fixed = replace(settings, resolution=point[RESOLUTION], weight=int(point[WEIGHT]))
        return cls(posterior, found, space, point, fixed)

    @property
    def question(self) -> tuple[Posterior, RecommendSettings, float, float]:
        return self.posterior, self.fixed, self.point[CONVEXITY], self.point[CIRCLE_FIT]


def recommendation_report(
    posterior: Posterior,
    settings: RecommendSettings,
    recommendation: Recommendation,
    progress: Progress = SILENT,
) -> str:
    """The recommendation as one HTML page that needs no other file."""
    case = _Case.of(posterior, settings, recommendation)
    report = Report(
        "Recommended thresholds",
        f"For piles up to {amount(MAX_HEIGHT, settings.max_height)} and "
        f"{amount(MAX_AREA, settings.max_area)}, with a weight of {settings.detection_weight:g} "
        "on detection.",
    )
    parts = [
        _overview,
        _optimum,
        *([] if case.space.moved else [_effects, _by_resolution, _contrasts]),
        _source,
    ]
    for done, add in enumerate(parts):
        progress(done / len(parts))
        add(report, case)
    progress(1.0)
    return report.html()


def add_effects(
    report: Report,
    posterior: Posterior,
    settings: RecommendSettings,
    found: Recommendation,
    progress: Progress,
) -> None:
    """The conditional effects and the contrasts, for another report."""
    case = _Case.of(posterior, settings, found)
    parts = (_effects, _by_resolution, _contrasts)
    for done, add in enumerate(parts):
        progress(done / len(parts))
        add(report, case)


def _overview(report: Report, case: _Case) -> None:
    rows = {
        caption(column): [shown(value, format_of(column)) for value in interval]
        for column, interval in case.found.intervals.items()
        if interval
    }
    in_table_only = (caption(RESOLUTION), caption(WEIGHT))
    report.headline(
        {label: values[0] for label, values in rows.items() if label not in in_table_only}
    )
    report.note(case.posterior.description)
    for note in case.found.notes:
        report.note(note, warning=bool(case.space.moved))
    report.table(
        pd.DataFrame(
            [[label, value, f"{low} to {high}"] for label, (value, low, high) in rows.items()],
            columns=["Quantity", "Value", "95% interval"],
        ),
        "Medians and highest-density intervals. A chosen weight is the low end of its interval.",
    )
    if case.space.shape[:2] != (1, 1):
        report.paragraph(
            "Several cell sizes or weights were ranked together. Once you have settled on one of "
            "each, give both: ranking within them can give other thresholds and a higher F-score."
        )


def _optimum(report: Report, case: _Case) -> None:
    tried = {column: values for column, values in case.space.axes.items() if len(values) > 1}
    if not tried:
        return
    report.section("The best setting")
    shares = ", ".join(f"{LABELS[r]} {share:.0%}" for r, share in case.space.shares.items())
    report.paragraph(
        f"Each of {len(case.found.optimum_draws):,} draws ranks {case.space.size:,} settings and "
        f"keeps the best. The score weighs the ranks: {shares}."
    )
    with report.figure("How often each value is the best.", height=2.4) as figure:
        plots.draw_choices(figure, case.found.draws, tried)
    if tried.keys() >= set(THRESHOLDS):
        text = f"The score, ranked within {_where(case)}. Circles are the draws' best settings."
        with report.figure(text, width=6, height=4.6) as figure:
            surface = threshold_surface(case.posterior, case.fixed)
            plots.draw_surface(figure, surface, case.found.optimum_draws)


def _effects(report: Report, case: _Case) -> None:
    effects = {}
    for column in filter(case.posterior.varies, CONTINUOUS):
        values = np.linspace(*reach(case.posterior, column), 41)
        effects[column] = {
            response: (values, *summarise(model.expected({**case.point, column: values})))
            for response, model in case.posterior.responses.items()
        }
    if not effects:
        return
    report.section("Conditional effects")
    text = "One setting varies while the others stay at the orange lines. Bands are 95% intervals."
    with report.figure(text, height=0.6 + 1.6 * len(case.posterior.responses)) as figure:
        plots.draw_effects(figure, effects, case.point)


def _by_resolution(report: Report, case: _Case) -> None:
    if case.posterior.varies(RESOLUTION):
        with report.figure("Accuracy at the recommended thresholds.", height=3) as figure:
            plots.draw_resolutions(figure, accuracy_by_resolution(*case.question))


def _contrasts(report: Report, case: _Case) -> None:
    cells = axis(case.posterior, RESOLUTION)
    compared = cells[np.linspace(0, len(cells) - 1, MAX_COMPARED).round().astype(int)]
    for varied, other, resolutions in (
        (RESOLUTION, WEIGHT, compared.tolist()),
        (WEIGHT, RESOLUTION, [case.point[RESOLUTION]]),
    ):
        pairs = [
            pair
            for pair in contrasts(*case.question, resolutions)
            if (pair.varied, pair.other_held_at) == (varied, case.point[other])
        ]
        if pairs:
            report.section(f"Contrasts between {LABELS[varied].lower()}s")
            report.table(
                contrast_table(pairs),
                f"At the recommended thresholds and a {_held(case, other)}: the change in "
                "percentage points, its 95% interval, and the probability (P) that it is a rise.",
            )


def _source(report: Report, case: _Case) -> None:
    report.section("What these figures rest on")
    report.paragraph(
        "Every row of a sweep scores the same piles, so the intervals describe the fitted curve, "
        "not how far another site may lie from it. The curve is smooth, while real accuracy has a "
        "plateau and then a cliff. Check the result against piles that you know."
    )
    sweep = {LABELS[column]: swept(case.posterior, column) for column in (*CONTINUOUS, WEIGHT)}
    report.table(pd.DataFrame(sweep.items(), columns=["Setting", "Swept"]))
    facts = [(k, str(v)) for k, v in case.posterior.provenance.items() if k != "description"]
    if facts:
        report.table(pd.DataFrame(facts, columns=["Provenance", ""]))


def _where(case: _Case) -> str:
    return f"a {_held(case, RESOLUTION)} and a {_held(case, WEIGHT)}"


def _held(case: _Case, column: str) -> str:
    return f"{LABELS[column].lower()} of {amount(column, case.point[column])}"
