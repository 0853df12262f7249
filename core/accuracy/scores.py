"""Detection rates and size errors. Rates are fractions, and None stands for unknown."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SizeErrors:
    count: int
    mean_error: float | None = None  # detected - reference
    rmse: float | None = None
    relative_rmse: float | None = None  # over the mean reference value
    mape: float | None = None


def detection_scores(tp: int, fp: int, fn: int) -> dict[str, float]:
    precision = tp / (tp + fp) if tp + fp else 1.0
    recall = tp / (tp + fn) if tp + fn else 1.0
    f_score = 2 * precision * recall / (precision + recall) if precision and recall else 0.0
    rates = {"precision": precision, "recall": recall, "f_score": f_score}
    return {"tp": tp, "fp": fp, "fn": fn, **rates}


def comparable(detected: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Which pairs have both values. No error can be relative to a reference of 0."""
    return np.asarray(np.isfinite(detected) & (reference > 0))


def size_errors(detected: np.ndarray, reference: np.ndarray) -> SizeErrors:
    both = comparable(detected, reference)
    if not both.any():
        return SizeErrors(0)
    truth = reference[both]
    error = detected[both] - truth
    rmse = float(np.sqrt(np.mean(error**2)))
    return SizeErrors(
        count=len(error),
        mean_error=float(error.mean()),
        rmse=rmse,
        relative_rmse=rmse / float(truth.mean()),
        mape=float(np.mean(np.abs(error) / truth)),
    )
