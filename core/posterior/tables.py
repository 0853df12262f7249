"""The figures of a recommendation's report, as text."""

import pandas as pd

from .columns import F_SCORE, LABELS, RESOLUTION, THRESHOLDS, WEIGHT, amount
from .contrast import Contrast


def contrast_table(pairs: list[Contrast]) -> pd.DataFrame:
    rows: dict[str, list[str]] = {}
    for pair in pairs:
        # Adding 0.0 turns a rounded -0.0 into 0.0.
        value, low, high = (round(100 * number, 1) + 0.0 for number in pair.difference)
        row = rows.setdefault(f"{pair.baseline:.4g} to {amount(pair.varied, pair.level)}", [])
        row += [f"{value:+.1f} ({low:.1f} to {high:.1f})", f"{pair.prob_positive:.2f}"]
    labels = dict.fromkeys(LABELS[pair.response] for pair in pairs)
    return pd.DataFrame(
        [[change, *row] for change, row in rows.items()],
        columns=["From, to", *(name for label in labels for name in (label, "P"))],
    )


def format_of(column: str) -> str:
    return {F_SCORE: ".3f", WEIGHT: "d", RESOLUTION: ".3g"}.get(
        column, ".2f" if column in THRESHOLDS else ".1%"
    )
