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
    rates = detection_rates(np.array(tp), np.array(fp), np.array(fn))
    return {"tp": tp, "fp": fp, "fn": fn} | {name: float(rate) for name, rate in rates.items()}


def detection_rates(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": _share(tp, tp + fp),
        "recall": _share(tp, tp + fn),
        "f_score": f_scores(tp, fp, fn),
    }


def f_scores(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> np.ndarray:
    """The harmonic mean of precision and recall."""
    return _share(2 * tp, 2 * tp + fp + fn)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """A share of no piles counts as 1."""
    return np.where(whole > 0, part / np.maximum(whole, 1), 1.0)


def comparable(detected: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Which pairs have both values. No error can be relative to a reference of 0."""
    return np.asarray(np.isfinite(detected) & (reference > 0))


def relative_errors(detected: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each pair's absolute error over its reference value, or NaN if they cannot be compared."""
    truth = np.where(comparable(detected, reference), reference, np.nan)
    return np.asarray(np.abs(detected - truth) / truth)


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
        mape=float(relative_errors(detected, reference)[both].mean()),
    )
