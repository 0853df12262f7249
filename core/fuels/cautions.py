"""What a planner must know about an estimate. It is read from the fields, so reports have it."""

import pandas as pd

from .names import DESPITE_SIZE, UNKNOWN_WOOD


def cautions_of(piles: pd.DataFrame) -> list[str]:
    def holding(field: str, text: str) -> int:
        counts = piles[field].value_counts()
        return sum(count for value, count in counts.items() if text in str(value))

    cautions = []
    if unsized := int(piles["biomass_kg"].isna().sum()):
        cautions.append(
            f"Piles with no size, which are counted but add no biomass or smoke: {unsized:,} of "
            f"{len(piles):,}. The totals are too low by that much. If you have since measured or "
            "redrawn them, run Estimate fuels again."
        )
    weighed = piles["gross_m3"][piles["biomass_kg"].notna()]
    if weighed.notna().any() and (shapeless := int(weighed.isna().sum())):
        cautions.append(
            f"Piles with no dimensions, which add biomass and smoke but add no gross volume: "
            f"{shapeless:,}."
        )
    if large := holding("used_rule", DESPITE_SIZE):
        cautions.append(
            f"Hand piles that are as large as machine piles: {large:,}. The hand-pile equations "
            "do not hold at that size, so check their type. The range allows for either."
        )
    if unknown := holding("used_wood", UNKNOWN_WOOD):
        cautions.append(
            f"Machine piles with no species: {unknown:,}. They are weighed as a middling conifer. "
            "Give their species and packing before applying for a permit."
        )
    return cautions
