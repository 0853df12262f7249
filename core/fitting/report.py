"""The HTML report of a fit."""

import numpy as np
import pandas as pd

from ..posterior.columns import F_SCORE, LABELS, RESPONSES, THRESHOLDS, WEIGHT, caption
from ..posterior.report import add_effects
from ..posterior.space import reach
from ..posterior.tables import format_of
from ..progress import SILENT, Progress
from ..report.document import Report
from ..report.tables import shown
from . import plots
from .fit import Fit
from .predictive import OVERLAID, REPLICATES, PredictiveCheck
from .sampling import MAX_R_HAT, MIN_ESS, Sample
from .settings import CHAINS
from .table import SETTINGS
from .verdict import Verdict

EXTREME = 0.025  # a p-value this near to 0 or 1
HEADINGS = {
    "term": ("Term", ""),
    "estimate": ("Estimate", ".4f"),
    "std_error": ("Std. error", ".4f"),
    "low": ("95% from", ".4f"),
    "high": ("to", ".4f"),
    "r_hat": ("R-hat", ".3f"),
    "ess_bulk": ("Bulk ESS", ",.0f"),
    "ess_tail": ("Tail ESS", ",.0f"),
}


def fit_report(fit: Fit, progress: Progress = SILENT) -> str:
    """The fit and its checks, as one HTML page that needs no other file."""
    report = Report("Models of accuracy", fit.posterior.description)
    verdict = Verdict.of(fit, progress.part(0, 0.05))
    _recommendation(report, fit, verdict)
    progress(0.1)
    _convergence(report, fit)
    marks = np.linspace(0.1, 0.8, len(fit.samples) + 1).tolist()
    for number, sample in enumerate(fit.samples.values()):
        _model(report, sample, fit.settings.seed, progress.part(*marks[number : number + 2]))
    add_effects(report, fit.posterior, verdict.settings, verdict.found, progress.part(0.8, 1))
    progress(1)
    return report.html()


def _recommendation(report: Report, fit: Fit, verdict: Verdict) -> None:
    intervals = verdict.found.intervals
    model = verdict.point | {r: found.value for r in RESPONSES if (found := intervals[r])}
    figures = {LABELS[column]: f"{model[column]:.2f}" for column in THRESHOLDS if intervals[column]}
    report.headline(
        figures
        | {
            "F expected": shown(model.get(F_SCORE), ".2f"),
            "F, nearest row": shown(verdict.nearest[F_SCORE], ".2f"),
            "F, best row": shown(verdict.best[F_SCORE], ".2f"),
        }
    )
    if verdict.warning:
        report.note(verdict.warning, warning=True)
    report.section("The recommendation against the sweep")
    rows = []
    for column in (*SETTINGS, *fit.samples):
        spec = format_of(column) if column in (*THRESHOLDS, *RESPONSES) else ".4g"
        found = None if column == WEIGHT else intervals.get(column)
        ends = f"{found.low:{spec}} to {found.high:{spec}}" if found and spec != ".4g" else ""
        cells = (model.get(column), verdict.nearest[column], verdict.best[column])
        first, *others = (shown(cell, spec) for cell in cells)
        rows.append([caption(column), first, ends, *others])
    report.table(
        pd.DataFrame(rows, columns=["", "Model", "95% interval", "Nearest row", "Best row"])
    )
    report.paragraph(
        "At the height and area that scored best, and the model's best cell size and weight, with "
        f"a weight of {verdict.settings.detection_weight:g} on detection. The rows are what the "
        "sweep really scored. Every row scores the same piles, so the intervals describe the "
        "curve, and not another site."
    )
    if F_SCORE in fit.samples and (varied := list(filter(fit.posterior.varies, THRESHOLDS))):
        curves, through = {}, verdict.nearest[list(SETTINGS)]
        for column in varied:
            values, held = np.linspace(*reach(fit.posterior, column), 51), through.drop(column)
            draws = fit.posterior.responses[F_SCORE].expected({**held, column: values})
            swept = fit.table[(fit.table[held.index] == held).all(axis=1)]
            curves[column] = values, np.median(draws, axis=1), swept
        text = (
            "The model's curve and the sweep's rows, through the nearest row. Orange is the "
            "recommendation. A smooth curve cannot follow a plateau that ends in a cliff."
        )
        with report.figure(text, height=2.8) as figure:
            plots.draw_misfit(figure, curves, verdict.point)


def _convergence(report: Report, fit: Fit) -> None:
    report.section("Convergence")
    report.paragraph(
        f"Each model has {CHAINS} chains. It passes with every R-hat under {MAX_R_HAT}, every "
        f"effective sample size (ESS) at least {MIN_ESS}, and no divergence."
    )
    report.table(
        pd.DataFrame(
            {
                "Response": LABELS[response],
                "Family": sample.regression.family.name,
                "Rows": sample.regression.row_count,
                "Draws per chain": sample.chains.shape[1],
                "Highest R-hat": sample.r_hat,
                "Lowest ESS": round(sample.ess),
                "Divergences": sample.divergences,
            }
            for response, sample in fit.samples.items()
        ),
        formats={"Highest R-hat": ".3f"},
    )
    for note in fit.notes:
        report.note(note)


def _model(report: Report, sample: Sample, seed: int, progress: Progress) -> None:
    response = sample.regression.response
    report.section(f"{LABELS[response]}: checks and coefficients")
    check = PredictiveCheck.of(sample, seed, progress.part(0, 0.6))
    text = (
        "Posterior predictive checks. Black is the sweep, and blue are tables simulated from the "
        f"model: {OVERLAID} as curves and {REPLICATES} for the Bayesian p-values. The sum of "
        "squares is about the mean."
    )
    with report.figure(text, height=2.5) as figure:
        plots.draw_predictive(figure, check, response)
    missed = [name.lower() for name, p in check.p_values.items() if abs(p - 0.5) > 0.5 - EXTREME]
    if missed:
        report.note(
            f"The model does not reproduce the table's {' or '.join(missed)}. Read its expected "
            "values as a rough guide, and trust the sweep's own rows where the two differ."
        )
    progress(0.75)
    text = "Coefficients with 95% intervals, and the chains' traces, each scaled to its spread."
    with report.figure(text, height=0.8 + 0.24 * len(sample.summary)) as figure:
        plots.draw_parameters(figure, sample)
    names = {column: heading for column, (heading, _) in HEADINGS.items()}
    table = sample.summary[list(names)].rename(columns=names)
    report.table(table, formats=dict(HEADINGS.values()))
    progress(1)
