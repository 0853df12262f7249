"""A fit in ArviZ's own format."""

from typing import Any

from .fit import Fit
from .table import SETTINGS


def to_inference_data(fit: Fit) -> Any:
    """An `arviz.InferenceData`. Chains that ran on are thinned to the length of the shortest."""
    import arviz as az

    length = min(sample.chains.shape[1] for sample in fit.samples.values())
    draws, terms = {}, {}
    statistics: dict[str, Any] = {}
    for response, sample in fit.samples.items():
        step = sample.chains.shape[1] // length
        draws[response] = sample.chains[:, ::step, :-1]
        draws[f"{response}_{sample.regression.family.dispersion}"] = sample.chains[:, ::step, -1]
        statistics |= {f"{response}_{k}": v[:, ::step] for k, v in sample.statistics.items()}
        terms[f"{response}_term"] = sample.regression.parameters[:-1]
    observed = {f"observed_{response}": fit.table[response].to_numpy() for response in fit.samples}
    return az.from_dict(
        posterior=draws,
        sample_stats=statistics,
        observed_data=observed,
        constant_data={column: fit.table[column].to_numpy() for column in SETTINGS},
        coords=terms,
        dims={response: [f"{response}_term"] for response in fit.samples}
        | {column: ["row"] for column in (*observed, *SETTINGS)},
        posterior_attrs=dict(fit.posterior.provenance),
    )
