"""A Dask cluster on loopback whose processes have the wheel and no QGIS."""

import contextlib
import json
import os
import subprocess
import sys
import time
import zipfile
from typing import NamedTuple

from distributed import Client

from slashpiles.devtools.package import build_wheel


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]
    client: Client


@contextlib.contextmanager
def loopback_cluster(folder, workers=2):
    with zipfile.ZipFile(build_wheel(folder)) as wheel:
        wheel.extractall(folder / "site")
    variables = os.environ | {"PYTHONPATH": str(folder / "site")}
    card = folder / "scheduler.json"
    processes = []

    def start(role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments]
        local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        with (folder / f"{role}.log").open("a") as log:
            processes.append(
                subprocess.Popen(command + local, env=variables, cwd=folder, stderr=log)
            )

    try:
        start("scheduler", "--port=0", f"--scheduler-file={card}")
        deadline = time.monotonic() + 60
        while not (card.exists() and card.read_text().endswith("}")):
            assert time.monotonic() < deadline, (folder / "scheduler.log").read_text()
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads=1", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
            yield Cluster(address, processes[1:], client)
    finally:
        for process in processes:
            process.kill()
            process.wait()
