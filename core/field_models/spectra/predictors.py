"""A model's predictors, found among a raster's bands or computed from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ...errors import InputError
from ...progress import Progress
from ..columns import listed
from ..pairs import ratio
from ..settings import BandSettings
from .bands import Bands, usable_bands
from .cube import Cube
from .indices import Feature, band, catalogue
from .names import bands_of_ratio, number_in, wavelength_in

_TOLERANCE = 10  # nm


@dataclass(frozen=True)
class RasterPredictors:
    fields: list[str]
    stored: dict[str, int]  # fields that a band holds as they are, by its description
    computed: dict[str, Feature]  # fields that `spectral_features` would make
    bands: Bands | None

    @classmethod
    def of(
        cls, cube: Cube, fields: Sequence[str], settings: BandSettings, progress: Progress
    ) -> "RasterPredictors":
        described = {text.casefold(): place for place, text in enumerate(cube.descriptions)}
        spectral = [
            name for name in fields if wavelength_in(name) or name.casefold() not in described
        ]
        stored = {name: described[name.casefold()] for name in set(fields) - set(spectral)}
        if len(fields) == len(cube.numbers) == 1 and not _is_spectral(fields[0]):
            return cls(list(fields), {fields[0]: 0}, {}, None)
        if unknown := [name for name in spectral if not _is_spectral(name)]:
            raise InputError(
                f"{cube.file.name} has no band for {listed(unknown)}. Give each band its "
                'predictor\'s name as a description, or fit the model to "Spectral features".'
            )
        if not spectral:
            return cls(list(fields), stored, {}, None)
        bands = usable_bands(cube.sample(progress), cube.wavelengths(settings), settings, progress)
        found = {name: _feature(name, bands) for name in spectral}
        if lacking := [name for name, feature in found.items() if feature is None]:
            remedy = (
                "Give its Wavelengths."
                if bands.wavelengths is None
                else "Leave those out of the predictors."
            )
            raise InputError(f"{cube.file.name} has no usable band for {listed(lacking)}. {remedy}")
        return cls(list(fields), stored, {n: f for n, f in found.items() if f is not None}, bands)

    def read(self, cube: Cube, window: Window) -> np.ndarray:
        """A row for each cell and a column for each field."""
        columns: dict[str, np.ndarray] = {}
        if self.stored:
            values = cube.read(window, list(self.stored.values()))
            columns |= zip(self.stored, values.T, strict=True)
        if self.bands:
            reflectance = cube.spectra(window, self.bands.columns).T / self.bands.scale
            columns |= {name: f(reflectance.__getitem__) for name, f in self.computed.items()}
        return np.column_stack([columns[name] for name in self.fields])


def _is_spectral(name: str) -> bool:
    named = wavelength_in(name) or number_in(name) or bands_of_ratio(name)
    return bool(named) or any(index.name.lower() == name.lower() for index in catalogue())


def _feature(name: str, bands: Bands) -> Feature | None:
    if wavelength := wavelength_in(name):
        place = bands.nearest(wavelength, _TOLERANCE)
        return None if place is None else band(place)
    if number := number_in(name):
        places = np.flatnonzero(bands.columns == number - 1)
        return band(int(places[0])) if len(places) else None
    if pair := bands_of_ratio(name):
        first, second = (_feature(part, bands) for part in pair)
        return (lambda read: ratio(first(read), second(read))) if first and second else None
    return next(index for index in catalogue() if index.name.lower() == name.lower()).on(bands)
