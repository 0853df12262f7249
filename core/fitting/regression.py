"""One response of a sweep, with the terms of a formula that its rows can inform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..posterior.columns import F_SCORE, RESPONSES
from ..posterior.formulas import terms_of
from ..posterior.terms import Term, design_matrix
from .families import FLOOR, Family, family_of
from .table import SETTINGS

ROWS_PER_PARAMETER = 3
MIN_ROWS = 20
ALIASED = 1e-7  # the share of a term's length that the earlier terms must leave unexplained
_EVERY_POWER = range(3)


class UninformedError(InputError):
    """The table says nothing about one response."""


@dataclass(frozen=True, eq=False)
class Regression:
    response: str
    terms: tuple[Term, ...]
    matrix: np.ndarray  # a row for each term, a column for each row of the table
    family: Family
    dropped: tuple[Term, ...]

    @classmethod
    def of(cls, table: pd.DataFrame, response: str, formula: str) -> "Regression":
        rows = table[table[response].notna()]
        family = family_of(response)(rows[response].to_numpy())
        levels = {column: rows[column].unique() for column in SETTINGS}
        terms = terms_of(formula, levels)
        _require_information(response, family.observed, len(terms))
        matrix = design_matrix(terms, {column: rows[column] for column in SETTINGS}).T
        kept = _independent(terms, matrix)
        informed = tuple(terms[index] for index in kept)
        wanted = terms_of(formula, levels | dict.fromkeys(SETTINGS[:-1], _EVERY_POWER))
        dropped = tuple(term for term in wanted if term not in informed)
        return cls(response, informed, matrix[kept], family, dropped)

    @property
    def row_count(self) -> int:
        return self.matrix.shape[1]

    @property
    def parameters(self) -> list[str]:
        return [*(term.name for term in self.terms), self.family.dispersion]

    def linear(self, coefficients: np.ndarray) -> np.ndarray:
        # Not BLAS, whose threads would fight those of the chains.
        return np.einsum("...t,tn->...n", coefficients, self.matrix)


def _require_information(response: str, observed: np.ndarray, terms: int) -> None:
    if not len(observed):
        needs = dict(zip(RESPONSES[1:], ("outlines or diameters", "field heights"), strict=True))
        hint = f" It takes matched piles with {needs[response]}." if response in needs else ""
        raise UninformedError(f"{response} is missing or blank in every row.{hint}")
    if len(observed) < (least := max(ROWS_PER_PARAMETER * (terms + 1), MIN_ROWS)):
        raise UninformedError(
            f"{response} has too few rows: {len(observed):,}, where its model needs {least}. "
            "Sweep more values."
        )
    if np.ptp(observed) < FLOOR / 100:
        found_none = response == F_SCORE and observed[0] <= FLOOR
        hint = "No setting found a pile." if found_none else "No setting does better than another."
        raise UninformedError(f"{response} is constant: {observed[0]:.3f} in every row. {hint}")


def _independent(terms: Sequence[Term], matrix: np.ndarray) -> list[int]:
    """The terms that simpler ones do not already span, as they can in an incomplete grid."""
    order = sorted(range(len(terms)), key=lambda i: sum(power for _, power in terms[i].powers))
    compact = np.linalg.qr(matrix.T, mode="r")  # the same lengths and angles in a small matrix
    compact /= np.linalg.norm(compact, axis=0).clip(min=np.finfo(float).tiny)
    kept: list[int] = []
    for index in order:
        if np.linalg.matrix_rank(compact[:, [*kept, index]], tol=ALIASED) > len(kept):
            kept.append(index)
    return sorted(kept)
