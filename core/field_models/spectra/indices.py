"""Named indices, from the table in indices.csv.

In a formula, R680 is the reflectance nearest 680 nm, and D730 its first derivative per nm.
"""

import ast
import csv
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .bands import Bands

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
_FUNCTIONS = {"sqrt": np.sqrt, "log": np.log, "abs": np.abs}
_WIDEST_DERIVATIVE = 45  # nm between the two bands

Reader = Callable[[int], np.ndarray]  # the reflectance of a place in `Bands.columns`
Feature = Callable[[Reader], np.ndarray]


@dataclass(frozen=True)
class Index:
    name: str
    formula: str
    tolerance: float  # nm from each wavelength to its band
    reference: str

    def on(self, bands: Bands) -> Feature | None:
        """How to compute it, or None unless each of its wavelengths has a band of its own."""
        terms: dict[str, Feature] = {}
        taken = set()
        for term in set(re.findall(r"\b[RD]\d+", self.formula)):
            place = bands.nearest(float(term[1:]), self.tolerance)
            if place is None or (term[0], place) in taken:
                return None
            taken.add((term[0], place))
            if (feature := band(place) if term[0] == "R" else _slope(bands, place)) is None:
                return None
            terms[term] = feature
        tree = ast.parse(self.formula, mode="eval").body

        def compute(read: Reader) -> np.ndarray:
            with np.errstate(all="ignore"):
                values = _value(tree, {term: feature(read) for term, feature in terms.items()})
            return np.where(np.isfinite(values), values, np.nan)

        return compute


@cache
def catalogue() -> list[Index]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [Index(r["name"], r["formula"], float(r["tolerance_nm"]), r["reference"]) for r in rows]


def band(place: int) -> Feature:
    return lambda read: read(place)


def _slope(bands: Bands, place: int) -> Feature | None:
    """Between the bands on either side."""
    if bands.wavelengths is None or not 0 < place < len(bands.columns) - 1:
        return None
    width = bands.wavelengths[place + 1] - bands.wavelengths[place - 1]
    if width > _WIDEST_DERIVATIVE:
        return None
    return lambda read: (read(place + 1) - read(place - 1)) / width


def _value(node: ast.AST, terms: dict[str, np.ndarray]) -> Any:
    match node:
        case ast.Constant(value=number):
            return number
        case ast.Name(id=term):
            return terms[term]
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_value(left, terms), _value(right, terms))
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATORS[type(sign)](_value(operand, terms))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return _FUNCTIONS[name](_value(argument, terms))
    raise ValueError(f"Not arithmetic: {ast.unparse(node)}")
