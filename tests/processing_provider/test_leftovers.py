"""The scratch folder of a killed run goes with the next run, and nothing else does."""

import signal
import subprocess
import sys

import pytest

from slashpiles.tests.test_mishaps import MISHAPS


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_the_next_run_clears_what_a_killed_one_left(run, site, tmp_path):
    assert subprocess.call([*MISHAPS, "killed", tmp_path, site["CHM"], "50"]) == -signal.SIGKILL
    assert list(tmp_path.iterdir())
    run("detect", CHM=site["CHM"], OUTPUT=tmp_path / "other.gpkg")
    assert list(tmp_path.iterdir()) == [tmp_path / "other.gpkg"]


def test_a_live_run_s_folder_and_those_of_others_stay(run, site, listener, tmp_path):
    foreign = [tmp_path / name / "notes.txt" for name in (".a.partial", ".slashpiles-a.partial")]
    for file in foreign:
        file.parent.mkdir()
        file.touch()
    feedback, others = listener(), []

    def run_another(percentage):
        if percentage > 90 and not others:  # while the first is writing
            others.append(run("detect", CHM=site["CHM"], OUTPUT=tmp_path / "second.gpkg"))

    feedback.progressChanged.connect(run_another)
    run("detect", feedback, CHM=site["CHM"], OUTPUT=tmp_path / "first.gpkg")
    results = [tmp_path / "first.gpkg", tmp_path / "second.gpkg"]
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {*foreign, *results}
