"""The thresholds. Each tests one row of measured candidates, and includes its limit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .settings import DetectionSettings

KEPT = ""


def failed_rules(candidates: Mapping[str, Any], settings: DetectionSettings) -> dict[str, Any]:
    """For each reason, in the order that they are given, the candidates that it holds for."""

    def column(name: str) -> np.ndarray:
        return np.asarray(candidates[name])

    return {
        "too tall": column("tall_share") > 0.5,
        "too small": column("area_m2") < settings.min_area,
        "too large": column("area_m2") > settings.max_area,
        "too low": ~(column("height_m") >= settings.min_height),
        "too ragged": column("convexity") < settings.convexity,
        "not round": column("circle_iou") < settings.circle_fit,
        "not pile-shaped": column("form_score") < settings.min_form,
    }


def rejection_reasons(candidates: Mapping[str, Any], settings: DetectionSettings) -> np.ndarray:
    """The first rule that each candidate fails, or `KEPT`."""
    failed = failed_rules(candidates, settings)
    return np.select(list(failed.values()), list(failed), KEPT)
