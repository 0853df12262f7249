"""The bands of a sensor: their wavelengths, and which of them can be trusted."""

import re
from dataclasses import dataclass

import numpy as np

from ...errors import InputError, SettingsError
from ...progress import Progress
from ..columns import listed
from ..settings import BandSettings
from .names import band_names

_PLAUSIBLE = (-0.05, 1.2)  # noise and glints pass 0 and 1 a little
_CORRUPT_SHARE = 0.2
_DARKEST = 0.005  # no scene is darker than this in every band
_SCALES = (1, 100, 255, 10_000, 65_535)
_SPAN = re.compile(r"\s*(\d+\.?\d*)\s*(?:(?:-|\N{EN DASH}|to|:)\s*(\d+\.?\d*)\s*)?")


@dataclass(frozen=True)
class Bands:
    """The usable bands, by wavelength if that is known."""

    columns: np.ndarray  # their places among all the bands, from 0
    names: list[str]
    wavelengths: np.ndarray | None
    scale: float

    def nearest(self, wavelength: float, tolerance: float) -> int | None:
        """The place in `columns` of the nearest band, if it is near enough."""
        if self.wavelengths is None:
            return None
        gaps = np.abs(self.wavelengths - wavelength)
        return int(gaps.argmin()) if gaps.min() <= tolerance else None


def given_wavelengths(text: str, count: int) -> np.ndarray:
    spans = _spans(text, "Wavelengths")
    if len(spans) == 1 and spans[0][0] != spans[0][1]:
        return in_nanometres(np.linspace(*spans[0], count))
    if len(spans) != count or any(low != high for low, high in spans):
        raise SettingsError(
            f"There are {count:,} bands, and {len(spans):,} wavelengths. Give one for each band, "
            "or the first and the last, as 383-2512."
        )
    return in_nanometres(np.array(spans)[:, 0])


def in_nanometres(wavelengths: np.ndarray) -> np.ndarray:
    return wavelengths * 1000 if wavelengths.max() < 20 else wavelengths  # from micrometres


def usable_bands(
    values: np.ndarray, wavelengths: np.ndarray | None, settings: BandSettings, progress: Progress
) -> Bands:
    """`values` is a sample, as stored, with a column for each band and NaN for missing."""
    numbers = np.arange(1, values.shape[1] + 1)
    if wavelengths is not None and len(np.unique(wavelengths.round(3))) < len(wavelengths):
        raise SettingsError("Two bands have the same wavelength. Give each its own in Wavelengths.")
    labels = numbers if wavelengths is None else wavelengths
    names = [f"b{n}" for n in numbers] if wavelengths is None else band_names(wavelengths.tolist())
    wanted = np.ones(len(labels), bool)
    for low, high in _spans(settings.bad_bands or "", "Bands to drop"):
        wanted &= (labels < low - 0.5) | (labels > high + 0.5)
    if not wanted.any():
        raise SettingsError('"Bands to drop" leaves no band. Shorten it.')
    reflectance, known = values / settings.reflectance_scale, (~np.isnan(values)).sum(axis=0)
    outside = ((reflectance < _PLAUSIBLE[0]) | (reflectance > _PLAUSIBLE[1])).sum(axis=0)
    filled = wanted & (np.abs(values) > 0).any(axis=0)
    good = filled & (outside <= _CORRUPT_SHARE * known)
    if not filled.any():
        raise InputError("Every band is empty or zero there. Choose data that covers the layer.")
    if good.sum() <= filled.sum() / 2 or np.nanmax(reflectance[:, good]) < _DARKEST:
        bright = float(np.nanquantile(values[:, filled], 0.95))
        likely = next((scale for scale in _SCALES if bright <= _PLAUSIBLE[1] * scale), bright)
        raise InputError(
            f"The bands reach about {bright:.4g}, which is not reflectance on a scale of 0 to "
            f'{settings.reflectance_scale:g}. Set "Value of full reflectance" (REFLECTANCE_SCALE), '
            f"probably to {likely:g}."
        )
    if corrupt := [names[band] for band in np.flatnonzero(wanted & ~good)]:
        progress.warn(
            f"Dropped {len(corrupt):,} corrupt bands, which are empty or often far outside 0 to 1: "
            f"{listed(corrupt)}."
        )
    if not wanted.all():
        progress.log(f"Dropped {(~wanted).sum():,} bands, as asked.")
    kept = np.flatnonzero(good)[np.argsort(labels[good])]
    own = None if wavelengths is None else wavelengths[kept]
    return Bands(kept, [names[band] for band in kept], own, settings.reflectance_scale)


def _spans(text: str, label: str) -> list[tuple[float, float]]:
    spans = []
    for part in filter(str.strip, re.split("[,;]", text)):
        if not (found := _SPAN.fullmatch(part)):
            raise SettingsError(
                f'"{label}" cannot be read at "{part.strip()}". Write numbers, or ranges such as '
                "400-450, separated by commas."
            )
        spans.append((float(found[1]), float(found[2] or found[1])))
    return spans
