"""The formulas of George Woolsey's study (2025), and the terms that they give for a sweep.

h is the maximum height, a the maximum area, v convexity, c circle fit and r the cell size.
w is the spectral weight as a factor. It takes the place of an intercept.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from . import columns
from .terms import INTERCEPT, Term

_SYMBOLS = dict(zip("havcr", columns.CONTINUOUS, strict=True))
_BASE = "h + a + v + c + r + w + r:w"
_WITH_RESOLUTION = "c:r + v:r + c:v:r"
_QUADRATIC = f"{_BASE} + c^2 + v^2 + c:v"

_DETECTION = (
    f"{_BASE} + c^2",
    f"{_BASE} + c^2 + c:r",
    f"{_BASE} + c^2 + c:v",
    f"{_BASE} + c^2 + c:v + {_WITH_RESOLUTION}",
    f"{_QUADRATIC} + {_WITH_RESOLUTION}",
)
_SIZE = (
    _BASE,
    f"{_BASE} + c^2",
    _QUADRATIC,
    f"{_QUADRATIC} + r^2",
    f"{_QUADRATIC} + {_WITH_RESOLUTION}",
    f"{_QUADRATIC} + {_WITH_RESOLUTION} + r^2",
)

# By response: the formulas that the study compared, and the one that it chose.
CANDIDATES = {columns.F_SCORE: _DETECTION, columns.DIAMETER_MAPE: _SIZE, columns.HEIGHT_MAPE: _SIZE}
CHOSEN = {response: formulas[-1] for response, formulas in CANDIDATES.items()}


def terms_of(formula: str, levels: Mapping[str, Collection[float]]) -> tuple[Term, ...]:
    """The terms that a sweep can inform, given the distinct values of each of its columns.

    A line needs two values, and a square three.
    """
    weights = sorted(int(weight) for weight in levels.get(columns.WEIGHT, ()))
    terms: list[Term] = []
    for written in formula.replace(" ", "").split("+"):
        factors = written.split(":")
        names = [_SYMBOLS[factor[0]] + factor[1:] for factor in factors if factor != "w"]
        term = Term.parse(":".join(names) or INTERCEPT)
        if any(power >= len(levels.get(column, ())) for column, power in term.powers):
            continue
        if "w" not in factors or (not names and len(weights) < 2):
            terms.append(term)
        else:  # the first weight's slope is the term without w
            terms += [replace(term, weight=weight) for weight in weights[bool(names) :]]
    return tuple(terms)
