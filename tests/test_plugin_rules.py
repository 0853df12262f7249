"""What the QGIS plugin repository, and Qt 6, ask of the code."""

import configparser
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

from slashpiles.devtools.package import build_zip

# QGS105 wants the global iface, but QGIS hands it to classFactory, and the tests give their own.
# The QGS2 rules are experimental, and guess by a method's name that its result is a success flag.
NOT_FOR_US = "QGS105,QGS201,QGS202"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Runs a command on what the built zip holds."""
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(build_zip(folder)) as archive:
        archive.extractall(folder)

    def run(*command):
        done = subprocess.run([*command, "slashpiles"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_bandit_finds_nothing(check):
    check("bandit", "--quiet", "--recursive")


def test_flake8_qgis_finds_nothing(check):
    check("flake8", "--isolated", "--select=QGS", f"--ignore={NOT_FOR_US}")


def test_resources_qrc_lists_exactly_the_icons(checkout):
    listed = {entry.text for entry in ElementTree.parse(checkout / "resources.qrc").iter("file")}
    icons = (checkout / "plugin" / "icons").iterdir()
    assert listed == {path.relative_to(checkout).as_posix() for path in icons}


def test_the_metadata_offers_the_provider_to_qgis_3_and_4(checkout, provider):
    metadata = configparser.ConfigParser()
    metadata.read(checkout / "metadata.txt", encoding="utf-8")
    general = metadata["general"]
    assert (general["qgisMaximumVersion"], general["hasProcessingProvider"]) == ("4.99", "yes")
    assert (checkout / general["icon"]).samefile(provider.svgIconPath())
    assert not provider.icon().pixmap(24).isNull()
