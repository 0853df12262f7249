"""How bands and their ratios are named, so that a model's predictors can be found in a raster."""

import re

_WAVELENGTH = re.compile(
    r"(?:nm|wl|wvl|[xr])?[ _]?(\d{3,4}(?:[._]\d+)?)[ _]?(?:nm|nanometers)?", re.IGNORECASE
)
_NUMBER = re.compile(r"b(?:and)?[ _]?(\d{1,4})", re.IGNORECASE)
_RATIO = re.compile(r"(r|rb)(\d+(?:p\d+)?)_(\d+(?:p\d+)?)", re.IGNORECASE)


def number_in(name: str) -> int | None:
    """3 for b3 or band_3."""
    return int(found[1]) if (found := _NUMBER.fullmatch(name)) else None


def wavelength_in(name: str) -> float | None:
    """680 for nm680, X680, 680 or 680 nm."""
    found = None if bands_of_ratio(name) else _WAVELENGTH.fullmatch(name.strip())
    wavelength = float(found[1].replace("_", ".")) if found else 0
    return wavelength if wavelength >= 200 else None


def is_band(name: str) -> bool:
    return number_in(name) is not None or wavelength_in(name) is not None


def band_names(wavelengths: list[float]) -> list[str]:
    """nm680, with decimals only where whole numbers would repeat."""
    places = 0 if len({round(w) for w in wavelengths}) == len(wavelengths) else 3
    return [f"nm{round(w, places):.7g}".replace(".", "_") for w in wavelengths]


def ratio_name(first: str, second: str) -> str:
    """r680_800 for nm680 and nm800; rb1_2 for b1 and b2."""
    prefix = "rb" if first.startswith("b") else "r"
    return prefix + "_".join(name.lstrip("nmb").replace("_", "p") for name in (first, second))


def bands_of_ratio(name: str) -> list[str] | None:
    if not (found := _RATIO.fullmatch(name)):
        return None
    prefix = "b" if found[1].lower() == "rb" else "nm"
    return [prefix + part.lower().replace("p", "_") for part in found.groups()[1:]]
