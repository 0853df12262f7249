"""The units that heights come in. Standard library only."""

from ..settings import METRES_PER_FOOT

# In the order of the HEIGHT_UNIT choices, which models store by position.
HEIGHT_UNITS = {
    "Metres": 1.0,
    "Feet": METRES_PER_FOOT,
    "US survey feet": 1200 / 3937,
    "Centimetres": 0.01,
    "Millimetres": 0.001,
    "Decimetres": 0.1,
}
