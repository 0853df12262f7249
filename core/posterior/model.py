"""A posterior in memory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .columns import CONTINUOUS, LINKS, RESOLUTION, RESPONSES, THRESHOLDS, WEIGHT
from .settings import RecommendSettings
from .terms import Term, design_matrix

MAX_TERMS = 200


@dataclass(frozen=True, eq=False)
class ResponseModel:
    link: str  # "logit" or "log"
    terms: tuple[Term, ...]
    draws: np.ndarray  # a row for each draw, a column for each term

    def expected(self, columns: Mapping[str, ArrayLike]) -> np.ndarray:
        """Each draw's mean response, along a last axis."""
        # At this size, waking the threads of BLAS costs more than the product.
        matrix = design_matrix(self.terms, columns)
        return self.from_link(np.einsum("...t,dt->...d", matrix, self.draws))

    def from_link(self, linear: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(linear) if self.link == "log" else 1 / (1 + np.exp(-linear))


@dataclass(frozen=True, eq=False)
class Posterior:
    """It refuses parts that do not fit together."""

    responses: Mapping[str, ResponseModel]  # any of `RESPONSES`
    ranges: Mapping[str, tuple[float, float]]  # lowest and highest of each of `CONTINUOUS`
    weights: tuple[int, ...]  # the spectral weights swept; (0,) without an orthomosaic
    provenance: Mapping[str, Any]  # JSON values; "description" is required

    def __post_init__(self) -> None:
        self._check_sweep()
        if not self.responses or not set(self.responses) <= set(RESPONSES):
            raise InputError(f"A posterior holds one or more of {', '.join(RESPONSES)}.")
        for response, model in self.responses.items():
            self._check_model(response, model)
        description = self.provenance.get("description")
        if not isinstance(description, str) or not description.strip():
            raise InputError("A posterior needs a description of whose site it is from.")

    @property
    def description(self) -> str:
        """One line on whose site and method the figures come from."""
        return " ".join(self.provenance["description"].split())

    @property
    def draw_count(self) -> int:
        return min(len(model.draws) for model in self.responses.values())

    def varies(self, column: str) -> bool:
        """Whether the sweep tried more than one value of it."""
        if column == WEIGHT:
            return len(self.weights) > 1
        low, high = self.ranges[column]
        return low < high

    def _check_sweep(self) -> None:
        for column in CONTINUOUS:
            low, high = self.ranges.get(column, (math.nan, math.nan))
            most = 1 if column in THRESHOLDS else 1e9
            if not 0 <= low <= high <= most or (column == RESOLUTION and low == 0):
                raise InputError(f"The swept range of {column} is missing or impossible.")
        allowed = range(int(RecommendSettings.declared()["weight"].high) + 1)
        if not self.weights or list(self.weights) != [w for w in allowed if w in self.weights]:
            raise InputError(f"The weights must be whole numbers, rising from 0 to {allowed[-1]}.")

    def _check_model(self, response: str, model: ResponseModel) -> None:
        draws = model.draws
        if model.link != LINKS[response]:
            raise InputError(f"The link of {response} must be {LINKS[response]}.")
        if not 0 < len(model.terms) <= MAX_TERMS:
            raise InputError(f"The model of {response} must have 1 to {MAX_TERMS} terms.")
        if any(term.weight not in (None, *self.weights) for term in model.terms):
            raise InputError(f"A term of {response} is for a weight that was not swept.")
        if draws.ndim != 2 or not len(draws) or draws.shape[1] != len(model.terms):
            raise InputError(f"The draws of {response} must have one column for each term.")
        if draws.dtype.kind != "f" or not np.isfinite(draws).all():
            raise InputError(f"The draws of {response} must be finite decimal numbers.")
