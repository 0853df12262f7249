"""Work shared among threads. QGIS cannot start Python processes on Windows or macOS."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_on_threads(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    progress: Progress,
    threads: int | None = None,
) -> list[Result]:
    """The result of each job, in order. The first error, or a cancel, drops the jobs that wait."""
    pool = ThreadPoolExecutor(threads or os.cpu_count())
    results: list[Result] = []
    try:
        for result in pool.map(work, jobs):
            results.append(result)
            progress(len(results) / len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
