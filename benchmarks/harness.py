"""Timing, memory and printing, for every suite."""

import functools
import multiprocessing
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    first: float  # seconds in a fresh QGIS, imports included
    later: float  # the median of the runs after that
    megabytes: float  # the most that the first run added to QGIS's memory
    results: dict[str, Any]


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@functools.cache
def start_qgis() -> tuple[object, object]:
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    from processing.core.Processing import Processing

    from ..plugin.lifecycle import SlashPilesPlugin

    Processing.initialize()
    plugin = SlashPilesPlugin(None)
    plugin.initProcessing()
    return application, plugin


def run_algorithm(name: str, feedback: Any = None, /, **parameters: Any) -> dict[str, Any]:
    start_qgis()
    from qgis import processing

    given = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
    return processing.run(f"slashpiles:{name}", given, feedback=feedback) or {}


class WatchedQgis:
    """A fresh QGIS in a process of its own, whose memory is watched from outside."""

    def __init__(self, pool: ProcessPoolExecutor) -> None:
        self._pool, self._process = pool, psutil.Process(pool.submit(_started).result())

    def result_of(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.submit(work, *arguments).result()

    def peak_of(self, work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        """The result, and the most megabytes that the work added, its programs' included."""
        qgis = self._process
        before = peak = qgis.memory_info().rss
        running = self._pool.submit(work, *arguments)
        while not running.done():
            programs = sum(_resident(child, qgis) for child in qgis.children(recursive=True))
            peak = max(peak, qgis.memory_info().rss + programs)
            time.sleep(0.01)
        return running.result(), (peak - before) / 1e6


@contextmanager
def watched() -> Iterator[WatchedQgis]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield WatchedQgis(pool)


def cost_in_qgis(name: str, repeats: int = 5, **parameters: Any) -> Cost:
    """Through `processing.run`."""
    with watched() as qgis:
        (first, results), megabytes = qgis.peak_of(_timed, name, parameters, 1)
        later = qgis.result_of(_timed, name, parameters, repeats)[0] if repeats else first
    return Cost(first, later, megabytes, results)


def seconds_in_qgis_process(name: str, **parameters: Any) -> float:
    """The whole command, with QGIS's start."""
    command = ["qgis_process", "run", f"slashpiles:{name}", "--"]
    command += [f"{key}={value}" for key, value in parameters.items()]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    for number, row in enumerate(rows):
        if not number:
            print("\n| " + " | ".join(row) + " |\n|" + " --- |" * len(row))
        cells = (
            f"{v:.3g}"
            if isinstance(v, float) and v < 1000
            else f"{v:,.0f}"
            if isinstance(v, int | float)
            else str(v)
            for v in row.values()
        )
        print("| " + " | ".join(cells) + " |", flush=True)


def _resident(child: psutil.Process, parent: psutil.Process) -> int:
    """A child that has only just been forked still shows its parent's memory."""
    try:
        return 0 if child.name() == parent.name() else int(child.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0


def _started() -> int:
    start_qgis()
    return int(psutil.Process().pid)


def _timed(name: str, parameters: dict[str, Any], repeats: int) -> tuple[float, dict[str, Any]]:
    results: dict[str, Any] = {}
    return seconds(lambda: results.update(run_algorithm(name, **parameters)), repeats), results
