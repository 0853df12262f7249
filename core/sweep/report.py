"""The HTML report of a sweep."""

from collections.abc import Mapping

import pandas as pd

from ..accuracy.report import warn_if_simulated
from ..posterior.columns import (
    CIRCLE_FIT,
    CONVEXITY,
    DIAMETER_MAPE,
    F_SCORE,
    HEIGHT_MAPE,
    LABELS,
    MAX_AREA,
    MAX_HEIGHT,
    amount,
    caption,
)
from ..progress import SILENT, Progress
from ..report.document import Report
from ..report.tables import shown
from . import plots
from .baseline import EXPECTED, bundled_recommendation
from .choice import HeldOut, plateau_of
from .sweep import Sweep
from .table import SETTINGS

COUNTS = {"tp": "Hits", "fp": "False piles", "fn": "Missed piles"}
RATES = {F_SCORE: "F-score", "precision": "Precision", "recall": "Recall"}
ERRORS = {"area_mape": "Area error"} | {c: LABELS[c] for c in (DIAMETER_MAPE, HEIGHT_MAPE)}
SHOWN = (
    [(column, caption(column), "g") for column in SETTINGS]
    + [(column, label, ",d") for column, label in COUNTS.items()]
    + [
        (F_SCORE, "F-score on this site", ".3f"),
        (EXPECTED, "F-score that the study expects", ".3f"),
    ]
    + [(column, label, ".1%") for column, label in ERRORS.items()]
)


def sweep_report(sweep: Sweep, progress: Progress = SILENT) -> str:
    """One HTML page. It searches the raster again, to score the bundled recommendation."""
    truth, chosen = sweep.survey.truth, sweep.chosen
    counts = f"Settings tried: {len(sweep.table):,}. Reference piles: {len(truth.piles):,}."
    report = Report("Settings for this site", counts)
    warn_if_simulated(report, truth.simulated)
    if chosen:
        _overview(report, sweep, chosen)
    for note in sweep.notes:
        report.note(note)
    if chosen:
        _comparison(report, sweep, chosen, progress.part(0, 0.8))
        _effects(report, sweep.table, chosen, progress.part(0.8, 1))
    if sweep.held_out:
        _blocks(report, sweep.table, sweep.held_out)
    _grid(report, sweep)
    progress(1)
    return report.html()


def _overview(report: Report, sweep: Sweep, chosen: Mapping[str, float]) -> None:
    report.headline({LABELS[column]: amount(column, chosen[column]) for column in SETTINGS})
    if sweep.held_out:
        value, low, high = sweep.held_out.f_score
        report.headline(
            {"Held-out F-score": f"{value:.2f}", "95% interval": f"{low:.2f} to {high:.2f}"}
        )
    plateau = plateau_of(sweep.table[F_SCORE].to_numpy(), len(sweep.survey.truth.piles))
    report.paragraph(
        f"Settings that score too near the best to tell apart: {plateau.sum():,}. Of those with "
        "the finest cells, the chosen one has the best neighbours, which keeps it off the edge."
    )
    if sweep.level.factor > 1:
        report.note(
            f"This setting is for a coarser copy of {sweep.level.source.file.name}. Detect on the "
            'output "Height model at the chosen cell size".',
            warning=True,
        )


def _comparison(report: Report, sweep: Sweep, chosen: dict[str, float], progress: Progress) -> None:
    report.section("Beside the bundled recommendation")
    rows: dict[str, Mapping[str, float | None]] = {
        "Chosen": chosen,
        "Bundled": bundled_recommendation(sweep, None, progress.part(0, 0.5)),
        "Bundled, at the chosen height and area": bundled_recommendation(
            sweep, {c: chosen[c] for c in (MAX_HEIGHT, MAX_AREA)}, progress.part(0.5, 1)
        ),
    }
    report.paragraph(
        "The bundled posterior describes one stand in Colorado, and the study's own detector. Its "
        "settings were run here on the same piles. The chosen setting was picked on those piles, "
        "which flatters it, so compare the bundled F-scores with the held-out one."
    )
    cells = {
        name: [shown(row.get(column), spec) for column, _, spec in SHOWN]
        for name, row in rows.items()
    }
    report.table(pd.DataFrame({"": [label for _, label, _ in SHOWN], **cells}))


def _effects(
    report: Report, table: pd.DataFrame, chosen: Mapping[str, float], progress: Progress
) -> None:
    if not (varied := plots.varied(table)):
        return
    report.section("Each parameter's effect")
    height = 2.3 * plots.panel_rows(table) + 0.4
    text = (
        "Each panel moves one parameter and holds the others as chosen; the dotted line is its "
        "chosen value. The grey band is the best F-score of any setting with that value."
    )
    with report.figure(text, height=height) as figure:
        plots.draw_effects(figure, table, chosen, RATES)
    progress(0.4)
    if errors := {c: label for c, label in ERRORS.items() if pd.notna(chosen[c])}:
        text = (
            "The hits' mean relative errors, at the same settings. They play no part in the choice."
        )
        with report.figure(text, height=height) as figure:
            plots.draw_effects(figure, table, chosen, errors)
    progress(0.8)
    if CONVEXITY in varied and CIRCLE_FIT in varied:
        text = "The F-score over both shape thresholds. The chosen setting is framed."
        with report.figure(text, width=6.5) as figure:
            plots.draw_thresholds(figure, table, chosen)


def _blocks(report: Report, table: pd.DataFrame, held_out: HeldOut) -> None:
    report.section("Held-out blocks")
    report.paragraph(
        f"The site was cut into {len(held_out.rows)} blocks with about equally many reference "
        "piles. Each was scored at the setting that the others chose. The held-out F-score pools "
        "those counts, and its interval resamples the blocks. It speaks for ground like this "
        "site's, not for another stand or survey."
    )
    choices = table.iloc[held_out.rows][list(SETTINGS)].rename(columns=caption)
    formats = dict.fromkeys(choices, "g")
    counts = dict(zip(COUNTS.values(), held_out.counts.T, strict=True))
    groups = choices.assign(Blocks=1, **counts).groupby(list(formats), as_index=False).sum()
    groups = groups.sort_values("Blocks", ascending=False)
    report.table(groups, "The settings chosen, and their held-out counts", formats=formats)


def _grid(report: Report, sweep: Sweep) -> None:
    report.section("What was tried")
    values = {
        caption(column): ", ".join(f"{value:g}" for value in sweep.table[column].unique())
        for column in SETTINGS
    }
    for group, names in (
        (sweep.settings.detection, ("min_height", "min_area", "min_form")),
        (sweep.settings.assessment, ("min_iou", "max_distance")),
    ):
        values |= {group.declared()[name].caption: f"{getattr(group, name):g}" for name in names}
    report.table(pd.DataFrame({"Parameter": list(values), "Values": list(values.values())}))
