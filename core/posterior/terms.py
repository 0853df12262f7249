"""A model's terms as data, and the design matrix that they give."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .columns import CONTINUOUS, WEIGHT

INTERCEPT = "intercept"
_POWER = re.compile(rf"({'|'.join(CONTINUOUS)})(?:\^([2-9]))?")
_INDICATOR = re.compile(rf"{WEIGHT}\[([0-9]{{1,2}})\]")


@dataclass(frozen=True)
class Term:
    """A product of powers of columns, which is 0 at any spectral weight but `weight`, if given."""

    powers: tuple[tuple[str, int], ...] = ()
    weight: int | None = None

    @classmethod
    def parse(cls, name: str) -> "Term":
        """From a name such as `chm_res_m^2:spectral_weight[4]`, with its factors in any order."""
        powers: dict[str, int] = {}
        weight = None
        for factor in () if name == INTERCEPT else name.split(":"):
            if (power := _POWER.fullmatch(factor)) and power[1] not in powers:
                powers[power[1]] = int(power[2] or 1)
            elif (indicator := _INDICATOR.fullmatch(factor)) and weight is None:
                weight = int(indicator[1])
            else:
                raise InputError(f'"{name[:80]}" is not a term of the columns of a sweep.')
        return cls(tuple((c, powers[c]) for c in CONTINUOUS if c in powers), weight)

    @property
    def name(self) -> str:
        factors = [column if power == 1 else f"{column}^{power}" for column, power in self.powers]
        if self.weight is not None:
            factors.append(f"{WEIGHT}[{self.weight}]")
        return ":".join(factors) or INTERCEPT

    def split(self, columns: Sequence[str]) -> tuple["Term", "Term"]:
        """The powers of `columns`, and the rest. Their product is this term."""
        inside = tuple(factor for factor in self.powers if factor[0] in columns)
        outside = tuple(factor for factor in self.powers if factor[0] not in columns)
        return Term(inside), Term(outside, self.weight)


def design_matrix(terms: Sequence[Term], columns: Mapping[str, ArrayLike]) -> np.ndarray:
    """Each term's value, along a last axis. The columns broadcast against each other."""
    values = {name: np.asarray(column, float) for name, column in columns.items()}
    matrix = np.ones((len(terms), *np.broadcast_shapes(*(v.shape for v in values.values()))))
    for index, term in enumerate(terms):
        for column, power in term.powers:
            matrix[index] *= values[column] ** power
        if term.weight is not None:
            matrix[index] *= values[WEIGHT] == term.weight
    return np.moveaxis(matrix, 0, -1)
