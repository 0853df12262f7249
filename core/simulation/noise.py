"""Texture that depends only on position, so that windows and cell sizes agree."""

import numpy as np

_SIZE = 509  # prime, so that textures of different grain do not repeat in step


class Noise:
    def __init__(self, seed: int) -> None:
        self._lattice = np.random.default_rng(seed).standard_normal((_SIZE, _SIZE), np.float32)

    def __call__(self, xs: np.ndarray, ys: np.ndarray, grain: float) -> np.ndarray:
        """Values around 0 (SD about 0.7) that vary over `grain` metres, one row for each y."""
        columns, left, across = _neighbours(xs / grain)
        rows, above, down = _neighbours(ys / grain)
        patch = self._lattice[rows][:, columns]
        patch = patch[:, left] * (1 - across) + patch[:, left + 1] * across
        return np.asarray(patch[above] * (1 - down[:, None]) + patch[above + 1] * down[:, None])


def _neighbours(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lattice lines in reach, the one before each position, and the share of the way on."""
    before = np.floor(positions).astype(int)
    lines = np.arange(before.min(), before.max() + 2)
    return lines % _SIZE, before - lines[0], (positions - before).astype(np.float32)
