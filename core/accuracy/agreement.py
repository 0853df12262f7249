"""How two ways of measuring the same piles agree, when neither is the truth."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

LIMIT_IN_SD = 1.96
# A line through two points always fits, and their spread says next to nothing.
MIN_PAIRS = 3
NO_SPREAD = 1e-6


@dataclass(frozen=True)
class Agreement:
    """Differences are field - detected. A statistic that the data cannot give is NaN."""

    count: int
    mean_difference: float
    relative_difference: float  # over the mean detected value
    low: float = np.nan  # Bland and Altman's limits of agreement
    high: float = np.nan
    t: float = np.nan
    p_value: float = np.nan
    slope: float = np.nan  # of detected on field
    intercept: float = np.nan
    r_squared: float = np.nan

    @property
    def complete(self) -> bool:
        return bool(np.isfinite([self.t, self.slope]).all())

    def beyond(self, difference: np.ndarray) -> np.ndarray:
        return np.asarray((difference < self.low) | (difference > self.high))


def agreement(detected: np.ndarray, field: np.ndarray) -> Agreement:
    """Compare one or more complete pairs."""
    difference = field - detected
    mean = float(difference.mean())
    found: dict[str, float] = {}
    if _varies(difference):
        reach = LIMIT_IN_SD * difference.std(ddof=1)
        test = stats.ttest_rel(field, detected)
        found.update(low=mean - reach, high=mean + reach, t=test.statistic, p_value=test.pvalue)
    if _varies(field) and _varies(detected):
        line = stats.linregress(field, detected)
        found.update(slope=line.slope, intercept=line.intercept, r_squared=line.rvalue**2)
    relative = mean / float(detected.mean()) if detected.any() else np.nan
    return Agreement(len(field), mean, relative, **found)


def _varies(values: np.ndarray) -> bool:
    return len(values) >= MIN_PAIRS and bool(np.ptp(values) > NO_SPREAD)
