import sys

import pytest
from qgis.core import QgsProcessingException

from slashpiles.processing_provider.adapter import packages


@pytest.fixture(autouse=True)
def forget_earlier_checks():
    packages.require_essentials.cache_clear()


def test_all_missing_packages_are_named_at_once(run, jobs, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    monkeypatch.setitem(packages.OLDEST, "shapely", (99, 0))
    with pytest.raises(QgsProcessingException, match=r'conda-forge "shapely>=99.0" "rasterio"'):
        run("detect", **jobs["detect"])


def test_only_the_report_needs_jinja2(run, jobs, monkeypatch):
    reports = ("slashpiles.core.report", "slashpiles.core.accuracy.report")
    for name in [name for name in sys.modules if name.startswith(reports)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert run("assess", **jobs["assess"])["TP"] > 0
    with pytest.raises(QgsProcessingException, match="lacks: jinja2"):
        run("assess", REPORT="TEMPORARY_OUTPUT", **jobs["assess"])


@pytest.mark.parametrize(
    ("platform", "advice"),
    [
        ("win32", 'python3-rasterio.\nIn the OSGeo4W Shell, run: python -m pip install "jinja2"'),
        ("darwin", 'Contents/MacOS/python" -m pip install --user "rasterio" "jinja2"'),
        ("linux", "python3-rasterio python3-jinja2 with your package manager"),
    ],
)
def test_the_remedy_fits_the_platform(tmp_path, platform, advice):
    bundle = tmp_path / "QGIS.app" / "Contents"
    (bundle / "MacOS").mkdir(parents=True)
    (bundle / "MacOS" / "python").touch()
    assert advice in packages.remedy(["rasterio", "jinja2"], platform, bundle / "Frameworks")
