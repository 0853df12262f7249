"""Plain sentences on what a recommendation had to change or leave out."""

from .columns import F_SCORE, LABELS, MAX_AREA, MAX_HEIGHT, RESPONSES, WEIGHT, amount
from .model import Posterior
from .space import AXES, Space


def notes_on(posterior: Posterior, space: Space) -> tuple[str, ...]:
    notes = [
        f"A {_label(column)} of {amount(column, asked)} is outside the sweep "
        f"({swept(posterior, column)}), so the thresholds are for {amount(column, used)}."
        for column, (asked, used) in space.moved.items()
    ]
    if space.moved:
        notes.append("No accuracy is given outside the sweep, where the models mislead.")
    prescribed = [space.moved[column] for column in (MAX_HEIGHT, MAX_AREA) if column in space.moved]
    if any(asked > used for asked, used in prescribed):
        notes.append("For long machine piles, switch the circle test off: set the circle fit to 0.")
    notes += [
        f"The sweep tried one {_label(column)} ({swept(posterior, column)}), "
        "so none is recommended."
        for column in AXES
        if not posterior.varies(column) and column not in space.moved
    ]
    notes += [
        f"This posterior has no model of the {_label(response)}, so the balance leaves it out."
        for response in RESPONSES
        if response not in posterior.responses
    ]
    return tuple(notes)


def swept(posterior: Posterior, column: str) -> str:
    """The values that the sweep tried."""
    if column == WEIGHT:
        return ", ".join(map(str, posterior.weights))
    low, high = posterior.ranges[column]
    return (f"{low:.4g} to " if low < high else "") + amount(column, high)


def _label(column: str) -> str:
    return LABELS[column] if column == F_SCORE else LABELS[column].lower()
