"""`spectralfilter`, `measure` and `assess` to a GeoPackage, on simulated sites at 3 cm."""

from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import rasterio.shutil

from ..harness import cost_in_qgis, print_table


def run(folder: Path) -> None:
    print_table(row for hectares in (2, 20) for row in _rows(folder, hectares))


def _rows(folder: Path, hectares: int) -> Iterator[dict[str, object]]:
    chm, ortho, truth = folder / "chm.tif", folder / "ortho.tif", folder / "truth.gpkg"
    site = {"CHM": chm, "ORTHO": ortho, "REFERENCE": truth, "UNITS": folder / "units.gpkg"}
    piles, output = folder / "piles.gpkg", folder / "output.gpkg"
    jpeg, scored = folder / "jpeg.tif", {"OUTPUT": output, "REPORT": folder / "report.html"}
    for label, repeats, parameters in (
        ("samplesite", 0, {"AREA_HA": hectares, "RESOLUTION": 0.03, "SEED": 77, **site}),
        ("detect", 0, {"CHM": chm, "OUTPUT": piles}),
        ("spectralfilter, DEFLATE", 3, {"INPUT": piles, "ORTHO": ortho, "OUTPUT": output}),
        ("spectralfilter, JPEG", 3, {"INPUT": piles, "ORTHO": jpeg, "OUTPUT": output}),
        ("measure", 3, {"INPUT": piles, "CHM": chm, "OUTPUT": output}),
        ("assess", 3, {"INPUT": piles, "REFERENCE": truth, **scored}),
    ):
        name = label.partition(",")[0]
        if "JPEG" in label:
            rasterio.shutil.copy(ortho, jpeg, tiled=True, compress="jpeg", photometric="ycbcr")
        cost = cost_in_qgis(name, repeats, **parameters)
        count = len(gpd.read_file(truth if name == "samplesite" else piles))
        yield {
            "Algorithm": label,
            "Hectares": hectares,
            "Piles": count,
            "Seconds": cost.later,
            "ms a pile": 1000 * cost.later / count,
            "Added MB": cost.megabytes,
        }
