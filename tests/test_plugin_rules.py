"""What the QGIS plugin repository, and Qt 6, ask of the code."""

import configparser
import subprocess
from xml.etree import ElementTree

from slashpiles.devtools.package import FOLDERS


def check(checkout, *command):
    folders = [name for name in FOLDERS if (checkout / name).exists()]
    done = subprocess.run([*command, *folders], cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_bandit_finds_nothing(checkout):
    check(checkout, "bandit", "--quiet", "--recursive")


def test_the_code_is_ready_for_qt_6(checkout):
    check(checkout, "flake8", "--isolated", "--select=QGS101,QGS102,QGS103,QGS104,QGS106,QGS4")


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
