"""The settings of an accuracy assessment."""

from dataclasses import dataclass

from ..settings import METRES_PER_FOOT, Settings, setting


@dataclass(frozen=True)
class AssessmentSettings(Settings):
    min_iou: float = setting(
        0.45,
        "Minimum overlap with a reference outline",
        "A detected pile is a hit when the area it shares with a reference outline, divided by "
        "the area they cover together, reaches this. 0 accepts any overlap.",
        unit="IoU",
        low=0,
        high=1,
    )
    max_distance: float = setting(
        2.0,
        "Maximum distance from a reference point",
        "A detected pile is a hit when a reference point lies inside its outline or this close "
        "to it. Allow for the error of the GPS receiver.",
        unit="m",
        low=0,
        high=100,
    )
    field_unit: int = setting(
        0,
        "Unit of the field measurements",
        "The unit of the reference layer's height and diameter fields. Results are in metres.",
        choices=("Metres", "Feet"),
    )

    @property
    def metres_per_field_unit(self) -> float:
        return METRES_PER_FOOT if self.field_unit else 1.0
