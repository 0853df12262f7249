"""The settings of the height models. Standard library only."""

from dataclasses import dataclass
from typing import Any

from ..raster.units import HEIGHT_UNITS
from ..settings import Settings, scheduler_setting, setting


def metres_per(choice: int | None) -> float | None:
    return None if choice is None else list(HEIGHT_UNITS.values())[choice]


def _unit(label: str) -> Any:
    return setting(
        None,
        label,
        "Leave empty to take it from the file. You are asked for it when the file leaves doubt.",
        choices=tuple(HEIGHT_UNITS),
    )


def _widest_object() -> Any:
    return setting(
        30.0,
        "Widest object",
        "Where the ground is estimated: the widest pile or clump of trees that hides it, measured "
        "the short way across. Lower it on sharp ridges, raise it for landings and closed canopy.",
        unit="m",
        low=5,
        high=100,
        advanced=True,
    )


@dataclass(frozen=True)
class SurfaceSettings(Settings):
    height_unit: int | None = _unit("Unit of the surface's elevations")
    dtm_height_unit: int | None = _unit("Unit of the terrain's elevations")
    widest_object: float = _widest_object()


@dataclass(frozen=True)
class CloudSettings(Settings):
    resolution: float | None = setting(
        None,
        "Cell size",
        "Leave empty for the finest size, from 0.1 to 1 m, that the points can fill. Hand piles "
        "measure best in cells of 0.1 m.",
        unit="m",
        low=0.02,
        high=10,
    )
    use_classes: bool = setting(
        True,
        "Use the cloud's ground class, where it has one",
        "Untick to find the ground afresh. Do so if piles come out too low: other programs often "
        "class the foot of a large pile as ground.",
    )
    height_unit: int | None = _unit("Unit of the elevations")
    widest_object: float = _widest_object()
    scheduler: str | None = scheduler_setting()
