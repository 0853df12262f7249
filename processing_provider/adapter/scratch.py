"""Hidden folders to write in. A killed run cannot remove its own, so the next run does."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.PyQt.QtCore import QLockFile

PREFIX, SUFFIX = ".slashpiles-", ".partial"
OWNER = ".owner"  # a lock in each folder, which names its process and machine


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    _clear_abandoned(parent)
    with TemporaryDirectory(SUFFIX, PREFIX, parent, ignore_cleanup_errors=True) as folder:
        lock = _lock_of(Path(folder))
        lock.tryLock(0)  # without it, the folder is merely never taken for abandoned
        try:
            yield Path(folder)
        finally:
            lock.unlock()


def _clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*{SUFFIX}"):
        lock = _lock_of(folder)
        # One with no lock is not ours, or its run is only just starting.
        if lock.getLockInfo()[0] and lock.tryLock(0):
            lock.unlock()
            shutil.rmtree(folder, ignore_errors=True)


def _lock_of(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder / OWNER))
    lock.setStaleLockTime(0)  # never by age: only once its process on this machine has ended
    return lock
