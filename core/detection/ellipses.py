"""Ellipses in cell space: the frame in which a round pile and a long one look alike."""

from dataclasses import dataclass

import numpy as np

DIRECTIONS = 24


@dataclass(frozen=True)
class Ellipses:
    centre: np.ndarray  # (n, 2)
    axes: np.ndarray  # (n, 2, 2): maps the unit circle to the rim

    @classmethod
    def from_spread(
        cls, centre: np.ndarray, xx: np.ndarray, xy: np.ndarray, yy: np.ndarray
    ) -> "Ellipses":
        """`xx`, `xy` and `yy` form a matrix whose eigenvalues are the squared semi-axes."""
        root = np.sqrt(np.maximum(xx * yy - xy**2, 1e-12))
        square_root = np.array([[xx + root, xy], [xy, yy + root]]) / np.sqrt(xx + yy + 2 * root)
        return cls(centre, np.moveaxis(square_root, 2, 0))

    def scaled(self, factor: np.ndarray | float) -> "Ellipses":
        return Ellipses(self.centre, self.axes * np.reshape(factor, (-1, 1, 1)))

    def spokes(self, directions: int = DIRECTIONS) -> np.ndarray:
        """From the centre to the rim: (n, 2, directions). A mirror image has the same spokes."""
        angles = (np.arange(directions) + 0.5) * 2 * np.pi / directions
        return self.axes[:, :, :1] * np.cos(angles) + self.axes[:, :, 1:] * np.sin(angles)

    def bounds(self, margin: np.ndarray | float = 0.0) -> np.ndarray:
        half = np.hypot(self.axes[:, :, 0], self.axes[:, :, 1]) + margin
        return np.hstack([self.centre - half, self.centre + half])

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """For a stack of positions, one layer to an ellipse."""
        dx = (x - self.centre[:, 0, None, None]).astype(np.float32)
        dy = (y - self.centre[:, 1, None, None]).astype(np.float32)
        inverse = np.linalg.inv(self.axes).astype(np.float32)[..., None, None]
        u = inverse[:, 0, 0] * dx + inverse[:, 0, 1] * dy
        v = inverse[:, 1, 0] * dx + inverse[:, 1, 1] * dy
        return u * u + v * v <= 1
