"""A full disk, a killed run and two runs at once, each for real, lose no existing file."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import geopandas as gpd
import pytest

MISHAPS = [sys.executable, Path(__file__).with_name("mishaps.py")]
OWN_MOUNTS = ["unshare", "--mount", "--map-root-user"]


def test_a_full_disk_leaves_the_earlier_file_or_a_whole_new_one(site, tmp_path):
    if not shutil.which("unshare") or subprocess.call([*OWN_MOUNTS, "true"]):
        pytest.skip("needs a small disk of its own, which only Linux's namespaces give")
    command = [*OWN_MOUNTS, *MISHAPS, "full_disk", tmp_path, site["CHM"]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for name, outcomes in json.loads(done.stdout).items():
        assert set(outcomes) == {"refused", "written"}, (name, outcomes)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("percentage", ["50", "94", "99"])
def test_a_killed_run_leaves_the_earlier_files(run, site, tmp_path, percentage):
    run("detect", CHM=site["CHM"], MIN_AREA=10, OUTPUT=tmp_path / "piles.shp")
    shutil.copy(site["UNITS"], tmp_path / "survey.gpkg")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code = subprocess.call([*MISHAPS, "killed", tmp_path, site["CHM"], percentage])
    assert code == -signal.SIGKILL
    assert {path: path.read_bytes() for path in tmp_path.glob("[!.]*")} == before
    assert run("detect", CHM=site["CHM"], OUTPUT=tmp_path / "piles.shp")["COUNT"] > 0


def test_two_runs_at_once_both_keep_their_layer(site, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*MISHAPS, "racing", tmp_path, site["CHM"]]
    with ExitStack() as stack:
        runs = {n: stack.enter_context(subprocess.Popen([*command, n], **pipes)) for n in "ab"}
        assert [run.stdout.readline() for run in runs.values()] == ["\n", "\n"]
        for name in (f"{number}.gpkg" for number in range(5)):
            for run in runs.values():
                print(name, file=run.stdin, flush=True)
            counts = {layer: int(run.stdout.readline()) for layer, run in runs.items()}
            for layer, count in counts.items():
                assert len(gpd.read_file(tmp_path / name, layer=layer)) == count > 0
