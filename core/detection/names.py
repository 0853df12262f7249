"""The fields that describe a pile, in their order. Standard library only."""

MEASURES = (
    "area_m2",
    "height_m",
    "diameter_m",
    "length_m",
    "width_m",
    "volume_m3",
    "shape_m3",
    "convexity",
    "circle_iou",
    "form_score",
    "coverage",
    "ground_m",
    "at_edge",
)
