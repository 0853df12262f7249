"""Measurements from a crew's sheet, where numbers come as text, with commas, or not at all."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from ..errors import InputError

BLANKS = {"", "na", "n/a", "nan", "null"}

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# With both marks present, the last is the decimal one: 1,234.5 or 1.234,5.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,. ])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")


def find_field(frame: pd.DataFrame, name: str) -> str | None:
    """The frame's own spelling of a field name, in any letter case. An exact match wins."""
    if name in frame.columns:
        return name
    wanted = name.strip().casefold()
    return next((own for own in frame.columns if str(own).strip().casefold() == wanted), None)


def field_numbers(frame: pd.DataFrame, name: str, role: str) -> np.ndarray:
    """A field as floats that are not negative, NaN where blank. `role` names the layer."""
    field = find_field(frame, name)
    if field is None:
        others = ", ".join(str(own) for own, kind in frame.dtypes.items() if kind != "geometry")
        raise InputError(
            f'The {role} layer has no field "{name}". Its fields are: {others or "none"}.'
        )
    numbers = np.empty(len(frame))
    for row, value in enumerate(frame[field]):
        try:
            numbers[row] = _measurement(value)
        except ValueError as problem:
            raise InputError(
                f'Row {row + 1} of the {role} layer has "{value}" in the field "{field}", {problem}'
            ) from None
    return numbers


def _measurement(value: Any) -> float:
    # Printing a number and reading it back lets one set of rules serve every column type.
    text = " ".join(str(value).lower().split())
    if text in BLANKS or (is_scalar(value) and pd.isna(value)):
        return math.nan
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"which is ambiguous. Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    number = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else math.nan
    if not math.isfinite(number):
        raise ValueError("which is not a number. Correct it or leave it blank.")
    if number < 0:
        raise ValueError("which is negative. Correct it or leave it blank.")
    return number
