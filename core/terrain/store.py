"""Rasters between two steps, kept on disk so that memory does not grow with the survey."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np

from ..errors import InputError, OutputError
from ..raster.grid import Box

PathLike = str | os.PathLike[str]


def tiles_over(box: Box, width: int, height: int) -> list[Box]:
    """The whole tiles, counted from cell (0, 0), that a box touches."""
    return [
        Box(left, top, left + width, top + height)
        for top in range(box.top // height * height, box.bottom, height)
        for left in range(box.left // width * width, box.right, width)
    ]


@dataclass(frozen=True)
class TileStore:
    """Layers of float32 cells, a file to a tile. Where no tile was written they are NaN."""

    folder: Path
    name: str
    width: int
    height: int
    layers: int = 1
    on_disk: str = "float32"

    def write(self, tile: Box, values: np.ndarray) -> None:
        """`values` start at the tile's corner."""
        # A cluster may run a job twice, so a tile appears whole or not at all.
        partial = self.folder / f"{uuid4().hex}.npy"
        np.save(partial, values.astype(self.on_disk).reshape(self.layers, *values.shape[-2:]))
        partial.replace(self._path(tile))

    def read(self, box: Box) -> np.ndarray:
        values = np.full((self.layers, *box.shape), np.nan, np.float32)
        for tile in tiles_over(box, self.width, self.height):
            if self._path(tile).exists():
                stored = np.load(self._path(tile), mmap_mode="r")
                _, rows, columns = stored.shape
                part = box.within(Box(*tile[:2], tile.left + columns, tile.top + rows))
                if all(part.shape):
                    values[(..., *part.slices_in(box))] = stored[(..., *part.slices_in(tile))]
        return values

    def _path(self, tile: Box) -> Path:
        return self.folder / f"{self.name}_{tile.left}_{tile.top}.npy"


@contextmanager
def workspace(outputs: Iterable[PathLike | None], inputs: Iterable[str]) -> Iterator[Path]:
    """A scratch folder beside the first output, where a cluster's workers can reach it too."""
    targets = [Path(output).resolve() for output in outputs if output is not None]
    taken = {Path(name).resolve() for name in inputs}
    for target in targets:
        if target in taken:
            raise InputError(f"{target.name} is already used in this run. Choose another output.")
        taken.add(target)
    parent = targets[0].parent
    try:
        with TemporaryDirectory(".partial", ".", parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise OutputError(
            f"Cannot work in {parent}: {error}. Check that the folder can be written and has room."
        ) from error
