"""The rims of overlapping discs, cut into arcs, each with the largest disc that lies over it.

An arc is part of the outline of U(s) once s reaches the radius of that disc. The distance from a
point to that outline is therefore the distance to an arc straight outward, or to an arc's end.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from .lattice import runs

_TURN = 2 * np.pi
_SPACING = 8.0  # more than a turn, so that disc * _SPACING + angle sorts by disc


@dataclass(frozen=True)
class Rims:
    starts: np.ndarray  # of each arc, as disc * _SPACING + angle
    covers: np.ndarray  # of each arc: the largest radius over it, or 0
    # Where two rims cross and are, for some s, both on the outline:
    corners: np.ndarray  # x + iy
    corner_disc: np.ndarray  # the smaller of the two
    corner_cover: np.ndarray

    @classmethod
    def of(cls, plot: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> "Rims":
        """Discs meet only those of their own plot."""
        own, other = _overlapping(plot, centres, radii)
        toward = centres[other] - centres[own]
        apart = np.maximum(np.abs(toward), 1e-12)
        cosine = (apart**2 + radii[own] ** 2 - radii[other] ** 2) / (2 * apart * radii[own])
        around = np.zeros(len(radii))
        np.maximum.at(around, own[cosine <= -1], radii[other[cosine <= -1]])
        crossed = (np.abs(cosine) < 1) & (np.abs(toward) > 0)
        own, other, half = own[crossed], other[crossed], np.arccos(cosine[crossed])
        angles = (np.angle(toward[crossed]) + np.array([-half, half]) + np.pi) % _TURN

        discs = np.arange(len(radii))
        cuts = np.r_[(own * _SPACING + angles).ravel(), discs * _SPACING]
        order = np.argsort(cuts, kind="stable")
        place = np.empty(len(cuts), int)
        place[order] = np.arange(len(cuts))
        enter, leave = place[: 2 * len(own)].reshape(2, -1)
        first = np.searchsorted(cuts[order], np.arange(len(radii) + 1) * _SPACING)
        covers = np.repeat(around, np.diff(first))
        wraps = leave < enter
        for low, high in (
            (enter, np.where(wraps, first[own + 1], leave)),
            (first[own], np.where(wraps, leave, 0)),
        ):
            pair, arc = runs(low, high)
            np.maximum.at(covers, arc, radii[other][pair])

        beside = covers[np.array([enter - 1, leave])]  # the arcs just outside the other disc
        shown = (radii[own] <= radii[other]) & (beside < radii[own])
        disc = np.broadcast_to(own, shown.shape)[shown]
        corners = centres[disc] - radii[disc] * np.exp(1j * angles[shown])
        return cls(cuts[order], covers, corners, disc, beside[shown])

    def cover_toward(self, disc: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """The largest radius over each disc's rim, in a direction from its centre."""
        keys = disc * _SPACING + (np.angle(direction) + np.pi)
        return np.asarray(self.covers[np.searchsorted(self.starts, keys, "right") - 1])


def _overlapping(
    plot: np.ndarray, centres: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    boxes = bounding_boxes(centres, radii)
    own, other = shapely.STRtree(boxes).query(boxes)
    kept = (own != other) & (plot[own] == plot[other])
    return own[kept], other[kept]


def bounding_boxes(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    x, y = centres.real, centres.imag
    return np.asarray(shapely.box(x - radii, y - radii, x + radii, y + radii))
