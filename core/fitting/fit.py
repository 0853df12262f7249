"""From a sweep table to a posterior."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..accuracy.notes import recording
from ..errors import InputError
from ..posterior.columns import CONTINUOUS, F_SCORE, LINKS, RESPONSES, WEIGHT
from ..posterior.formulas import CHOSEN
from ..posterior.model import Posterior, ResponseModel
from ..progress import SILENT, Progress
from .regression import Regression, UninformedError
from .sampling import Sample, sample_posterior
from .settings import CHAINS, FitSettings
from .table import COUNTS, read_sweep

DEFAULTS = FitSettings()
BETA_COST = 3  # against a Gamma's, for a steady progress bar


@dataclass(frozen=True, eq=False)
class Fit:
    posterior: Posterior
    samples: dict[str, Sample]  # by response
    table: pd.DataFrame
    settings: FitSettings
    notes: tuple[str, ...]  # on what was left out

    @property
    def coefficients(self) -> pd.DataFrame:
        return pd.concat([sample.summary for sample in self.samples.values()], ignore_index=True)


def fit_sweep(
    sweep: pd.DataFrame, settings: FitSettings = DEFAULTS, progress: Progress = SILENT
) -> Fit:
    """The study's three models, with whatever of them the table can inform."""
    progress(0)
    noted, notes = recording(progress)
    table = read_sweep(sweep)
    regressions = _regressions(table, noted)
    weights = tuple(sorted(map(int, table[WEIGHT].unique())))
    costs = np.cumsum([0, *(BETA_COST if r.response == F_SCORE else 1 for r in regressions)])
    samples, models = {}, {}
    for regression, span in zip(regressions, pairwise((costs / costs[-1]).tolist()), strict=True):
        response = regression.response
        random = np.random.default_rng([settings.seed, RESPONSES.index(response)])
        sample = sample_posterior(regression, settings.draws, random, progress.part(*span))
        progress.log(
            f"{response}: {regression.row_count:,} rows, R-hat at most {sample.r_hat:.3f}, "
            f"effective sample size at least {sample.ess:,.0f}."
        )
        samples[response] = sample
        draws = sample.thinned(CHAINS * settings.draws)[:, :-1]
        model = ResponseModel(LINKS[response], regression.terms, draws)
        models[response] = _for_every_weight(model, weights, response, noted)
    ranges = {c: (float(table[c].min()), float(table[c].max())) for c in CONTINUOUS}
    posterior = Posterior(models, ranges, weights, _provenance(table, settings))
    progress(1)
    return Fit(posterior, samples, table, settings, tuple(notes))


def note_omissions(regression: Regression, table: pd.DataFrame, progress: Progress) -> None:
    if blank := len(table) - regression.row_count:
        progress.log(f"{regression.response}: {blank:,} rows have no value, and are left out.")
    if regression.dropped:
        progress.log(
            f"{regression.response}: the table does not vary its settings enough for these "
            f"terms, which are dropped: {', '.join(term.name for term in regression.dropped)}."
        )


def _regressions(table: pd.DataFrame, progress: Progress) -> list[Regression]:
    regressions, reasons = [], []
    for response in RESPONSES:
        progress.check()
        try:
            regressions.append(Regression.of(table, response, CHOSEN[response]))
        except UninformedError as reason:
            reasons.append(str(reason))
    if not regressions:
        raise InputError("\n".join(["No model can be fitted to this sweep table.", *reasons]))
    for line in reasons:
        progress.warn(f"Not modelled: {line}")
    for regression in regressions:
        note_omissions(regression, table, progress)
    if table[WEIGHT].nunique() == 1:
        progress.log(f"The table has one {WEIGHT}, so an intercept replaces its terms.")
    return regressions


def _for_every_weight(
    model: ResponseModel, weights: tuple[int, ...], response: str, progress: Progress
) -> ResponseModel:
    """A weight that found no pile has no errors, so no intercept. It takes its neighbour's."""
    fitted = sorted({term.weight for term in model.terms if term.weight is not None})
    terms, columns = list(model.terms), list(range(len(model.terms)))
    for weight in sorted(set(weights) - set(fitted)) if fitted else ():
        nearest = fitted[int(np.abs(np.subtract(fitted, weight)).argmin())]
        progress.log(f"{response}: weight {weight} has no values, and takes weight {nearest}'s.")
        for column, term in enumerate(model.terms):
            if term.weight == nearest:
                terms.append(replace(term, weight=weight))
                columns.append(column)
    return ResponseModel(model.link, tuple(terms), model.draws[:, columns])


def _provenance(table: pd.DataFrame, settings: FitSettings) -> dict[str, str | int]:
    piles = table[list(COUNTS)].sum(axis=1, skipna=False).max()
    scored = f" on {piles:,.0f} known piles" if piles > 0 else ""
    site = f"“{settings.site.strip()}”: " if settings.site and settings.site.strip() else ""
    return {
        "description": f"Fitted to {site}a sweep of {len(table):,} settings{scored}.",
        "method": f"Hamiltonian Monte Carlo in PyMC, {CHAINS} chains.",
        "seed": int(settings.seed),
    }
