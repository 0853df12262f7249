"""Files are written beside their destination, and moved there only when all are complete."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from qgis.PyQt.QtCore import QLockFile

from ...core.errors import OutputError
from . import databases
from .destinations import Destination
from .scratch import OWNER, scratch_folder

# Indexes, overviews and statistics of an earlier file would misdescribe the new one.
STALE_AFTER_NAME = (".aux.xml", ".ovr", ".msk")
STALE_WITH_SHAPEFILE = (".qix", ".sbn", ".sbx", ".prj", ".qpj", ".cpg")
SPARE_BYTES = 65_536
PATIENCE_MS = 30_000  # for another run that is moving its own file to the same place


@contextmanager
def staging(destinations: Sequence[Destination]) -> Iterator[dict[str, Path]]:
    """A scratch path for each file, by key. Whatever has not been published is then removed."""
    with ExitStack() as stack:
        paths = {}
        for destination in destinations:
            if destination.path is None or destination.appends:
                continue
            parent = destination.path.parent
            try:
                folder = stack.enter_context(scratch_folder(parent))
            except OSError as error:
                raise OutputError(
                    f"Cannot write in {parent}: {error.strerror}. Choose another folder."
                ) from error
            paths[destination.key] = folder / destination.path.name
        yield paths


def publish(staged: Path, destination: Destination) -> str:
    """Move a finished file into place. Returns the name by which QGIS opens it."""
    target = staged.parent.with_name(staged.name)
    _require_room(target)
    turn = QLockFile(str(target.with_name(f".{target.name}.lock")))
    if not turn.tryLock(PATIENCE_MS):
        raise OutputError(f"Another run is writing {target}. Try again when it has finished.")
    try:
        return _move(staged, target, destination)
    finally:
        turn.unlock()


def _require_room(target: Path) -> None:
    """Some of GDAL's formats stop at a full disk without a word, so a full disk voids the file."""
    try:
        with TemporaryFile(dir=target.parent, buffering=0) as probe:
            for _ in range(2):  # a write that half succeeds raises nothing
                probe.write(os.urandom(SPARE_BYTES // 2))
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error.strerror}.") from error


def _move(staged: Path, target: Path, destination: Destination) -> str:
    layer_uri = f"{target}|layername={destination.layer}"
    if destination.is_database and databases.must_survive(target, destination.layer):
        databases.copy_layer(staged, target, destination.layer)
        return layer_uri
    stale = [target.with_name(target.name + ending) for ending in STALE_AFTER_NAME]
    if target.suffix.lower() == ".shp":
        stale += [target.with_suffix(ending) for ending in STALE_WITH_SHAPEFILE]
        if not staged.exists():  # of a table without geometry, there is only the .dbf
            stale += [target, target.with_suffix(".shx")]
            staged, target = staged.with_suffix(".dbf"), target.with_suffix(".dbf")
    companions = [file for file in staged.parent.iterdir() if file.name not in (staged.name, OWNER)]
    try:
        staged.replace(target)  # first, so that nothing has changed if it is locked
        for file in stale:
            file.unlink(missing_ok=True)
        for file in companions:
            file.replace(target.with_name(file.name))
    except OSError as error:
        raise OutputError(
            f"Cannot replace {target}: {error.strerror}. Close it in QGIS and other programs."
        ) from error
    return layer_uri if destination.is_database and destination.named_layer else str(target)
