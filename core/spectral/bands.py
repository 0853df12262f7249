"""Which bands of an orthomosaic are red, green and blue."""

import re

from rasterio.io import DatasetReader

from ..errors import InputError
from ..progress import Progress

COLOURS = ("red", "green", "blue")
_OTHER_BANDS = {"edge", "infra", "near", "coastal"}  # as in "red edge"


def colour_bands(
    dataset: DatasetReader, name: str, chosen: tuple[int | None, ...], progress: Progress
) -> list[int]:
    """The three band numbers: the user's choice, and for the rest what the file says."""
    if dataset.count < 3:
        raise InputError(
            f"{name} has {dataset.count} band{'s' * (dataset.count != 1)}, and colour needs three. "
            "Choose an orthomosaic with red, green and blue bands."
        )
    # Names come first, since GDAL calls any three 8-bit bands RGB.
    stated = _by_labels(dataset.descriptions) or _by_labels(
        tuple(meaning.name for meaning in dataset.colorinterp)
    )
    bands = [int(own or found) for own, found in zip(chosen, stated or (1, 2, 3), strict=True)]
    if max(bands) > dataset.count:
        raise InputError(f"{name} has no band {max(bands)}. Choose from 1 to {dataset.count}.")
    listed = f"red, green and blue are bands {bands[0]}, {bands[1]} and {bands[2]}"
    if len(set(bands)) < 3:
        raise InputError(f"In {name}, {listed}, which repeats one. Choose all three bands.")
    if stated or all(chosen):
        progress.log(f"In {name}, {listed}.")
    else:
        progress.warn(f"{name} does not name its colours. Assuming that {listed}.")
    return bands


def _by_labels(labels: tuple[str | None, ...]) -> list[int]:
    """The bands whose labels name the three colours, or none unless all are named."""
    found: dict[str, int] = {}
    for band, label in enumerate(labels, start=1):
        text = (label or "").strip().lower()
        words = set(re.findall("[a-z]+", text))
        for colour in COLOURS:
            if text == colour[0] or (colour in words and not words & _OTHER_BANDS):
                found.setdefault(colour, band)
    return [found[colour] for colour in COLOURS] if len(set(found.values())) == 3 else []
