"""Runs the `pdal` program that comes with QGIS."""

import os
import shutil
import subprocess  # nosec B404
import sys
import time
from pathlib import Path

from ..errors import InputError, SlashPilesError
from ..progress import Progress

POLL_SECONDS = 0.1
STALL_SECONDS = 60.0  # PDAL waits for ever on some damaged files


def find_pdal() -> str:
    """QGIS's own copy comes first, because it suits the libraries and PROJ data that QGIS sets."""
    beside, prefix = Path(sys.executable).parent, Path(sys.prefix)
    folders = [
        beside,  # OSGeo4W's bin, or Contents/MacOS in QGIS.app
        beside / "bin",
        prefix / "bin",
        prefix / "Library" / "bin",  # conda on Windows
        *([Path(root, "bin")] if (root := os.environ.get("OSGEO4W_ROOT")) else []),
    ]
    found = shutil.which("pdal", path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if found is None:
        raise SlashPilesError(
            'Point clouds need the program "pdal", which is neither beside QGIS nor on the PATH. '
            'Add the package "pdal" with OSGeo4W Setup, conda, Homebrew or your package manager.'
        )
    return str(Path(found).absolute())


def run_pdal(
    arguments: list[str], name: str, progress: Progress, writes: Path | None = None
) -> str:
    """What it prints. It reads the file `name`. `arguments` give `writes` without its folder."""
    # There is no shell, and users' paths are absolute, so none can pass for an option.
    with subprocess.Popen(  # nosec B603
        [find_pdal(), *arguments],
        cwd=writes and writes.parent,  # PDAL takes a # in an output's folder for a counter
        stdin=subprocess.DEVNULL,  # QGIS on Windows has no handles to pass on
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        try:
            printed, complaint = _wait(process, name, progress, writes)
        finally:
            process.kill()
    if process.returncode:
        reason = complaint.strip().rpartition("\n")[2] or f"status {process.returncode}"
        raise damaged(name, f"PDAL stopped ({reason})")
    return printed


def damaged(name: str, reason: str) -> InputError:
    return InputError(f"Cannot read {name}: {reason}. Restore or export that file again.")


def _wait(
    process: "subprocess.Popen[str]", name: str, progress: Progress, writes: Path | None
) -> tuple[str, str]:
    size, grew = 0, time.monotonic()
    while True:
        progress.check()
        try:
            return process.communicate(timeout=POLL_SECONDS)
        except subprocess.TimeoutExpired:
            if writes and writes.exists() and (now := writes.stat().st_size) != size:
                size, grew = now, time.monotonic()
            if time.monotonic() - grew > STALL_SECONDS:
                raise damaged(name, "PDAL gets no further in it") from None
