"""The readers of a crew's sheet, which live in `core.field_values`."""

from ..field_values import field_numbers, find_field

__all__ = ["field_numbers", "find_field"]
