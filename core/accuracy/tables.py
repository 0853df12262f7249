"""The tables of an assessment, each made from its layer of matches."""

import numpy as np
import pandas as pd

from .agreement import Agreement
from .scores import size_errors
from .sizes import SCORED, VOLUMES, Comparison

FORMATS = {
    "Mean error": "+,.2f",
    "Relative RMSE": ".1%",
    "MAPE": ".1%",
    "Difference": "+.1%",
    "Field - detected": "+,.2f",
    "Share of detected": "+.1%",
    "p": ".2g",
    # Ids take no thousands separator.
    "Pile": "",
    "Reference pile": "",
}
DESCRIBED = {
    "Detected": {
        "area_m2": "Area (m²)",
        "height_m": "Height (m)",
        "diameter_m": "Diameter (m)",
        **{volume.detected: volume.caption for volume in VOLUMES},
    },
    "Reference": {
        **{size.reference: size.caption for size in SCORED},
        "ref_volume": "Volume, paraboloid (m³)",
    },
}


def error_table(matches: pd.DataFrame, sizes: list[Comparison]) -> pd.DataFrame:
    errors = {size.caption: size_errors(*size.values(matches)) for size in sizes}
    return pd.DataFrame(
        [
            (name, e.count, e.mean_error, e.rmse, e.relative_rmse, e.mape)
            for name, e in errors.items()
        ],
        columns=["Size", "Pairs", "Mean error", "RMSE", "Relative RMSE", "MAPE"],
    )


def difference_table(found: dict[Comparison, Agreement]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (volume.caption, a.count, a.mean_difference, a.relative_difference, a.t, a.p_value)
            for volume, a in found.items()
        ],
        columns=["Detected", "Pairs", "Field - detected", "Share of detected", "t", "p"],
    )


def regression_table(found: dict[Comparison, Agreement]) -> pd.DataFrame:
    return pd.DataFrame(
        [(v.caption, a.slope, a.intercept, a.r_squared, a.low, a.high) for v, a in found.items()],
        columns=["Detected", "Slope", "Intercept", "R²", "Lower limit", "Upper limit"],
    )


def outlier_table(matches: pd.DataFrame, volume: Comparison, found: Agreement) -> pd.DataFrame:
    """The piles beyond the limits of agreement, the farthest first."""
    detected, field = volume.values(matches)
    difference = field - detected
    table = pd.DataFrame(
        {
            "Pile": matches["pile_id"],
            "Reference pile": matches["ref_id"],
            "Field": field,
            "Detected": detected,
            "Field - detected": difference,
        }
    )
    return table[found.beyond(difference)].sort_values(
        "Field - detected", key=lambda values: -np.abs(values - found.mean_difference)
    )


def totals_table(matches: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for size in (*SCORED, *VOLUMES):
        detected, reference = matches[size.detected].dropna(), matches[size.reference].dropna()
        if len(reference):
            # No piles total 0, but piles that were not measured have no total.
            total = detected.sum(min_count=min(1, matches["area_m2"].count()))
            truth = reference.sum()
            rows.append(
                (size.caption, len(detected), total, len(reference), truth, total / truth - 1)
            )
    counts = ["Detected piles", "Detected total", "Reference piles", "Reference total"]
    return pd.DataFrame(rows, columns=["Size", *counts, "Difference"])


def summary_table(matches: pd.DataFrame, fields: dict[str, str]) -> pd.DataFrame:
    known = {label: matches[name].dropna() for name, label in fields.items()}
    return pd.DataFrame(
        [
            (label, len(v), v.mean(), v.std(), v.min(), v.median(), v.max())
            for label, v in known.items()
            if len(v)
        ],
        columns=["Size", "Piles", "Mean", "SD", "Minimum", "Median", "Maximum"],
    )
