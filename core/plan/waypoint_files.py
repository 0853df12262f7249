"""Waypoints as GPX, KML or KMZ."""

import zipfile
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from ..errors import OutputError
from ..report.text import xml_safe

_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'


class Waypoint(NamedTuple):
    name: str
    longitude: float
    latitude: float
    note: str  # the plugin's own words: viewers show a KML description as HTML


Writer = Callable[[Sequence[Waypoint], Path], None]


def writer_for(path: Path) -> Writer:
    writers = {".gpx": _write_gpx, ".kml": _write_kml, ".kmz": _write_kmz}
    if path.suffix.lower() not in writers:
        raise OutputError(f"Waypoints cannot go to {path.name}. End it in .gpx, .kml or .kmz.")
    return writers[path.suffix.lower()]


def _write_gpx(waypoints: Sequence[Waypoint], path: Path) -> None:
    points = "".join(
        f'<wpt lat="{latitude:.7f}" lon="{longitude:.7f}"><name>{_literal(name)}</name>'
        f"<cmt>{note}</cmt><desc>{note}</desc></wpt>\n"  # receivers show one or the other
        for name, longitude, latitude, note in waypoints
    )
    root = '<gpx version="1.1" creator="Slash Piles" xmlns="http://www.topografix.com/GPX/1/1">'
    path.write_text(f"{_HEAD}{root}\n{points}</gpx>\n", encoding="utf-8")


def _write_kml(waypoints: Sequence[Waypoint], path: Path) -> None:
    path.write_text(_kml(waypoints), encoding="utf-8")


def _write_kmz(waypoints: Sequence[Waypoint], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", _kml(waypoints))


def _kml(waypoints: Sequence[Waypoint]) -> str:
    points = "".join(
        f"<Placemark><name>{_literal(name)}</name><description>{note}</description>"
        f"<Point><coordinates>{longitude:.7f},{latitude:.7f}</coordinates></Point></Placemark>\n"
        for name, longitude, latitude, note in waypoints
    )
    root = '<kml xmlns="http://www.opengis.net/kml/2.2">'
    return f"{_HEAD}{root}<Document><name>Piles</name>\n{points}</Document></kml>\n"


def _literal(text: str) -> str:
    return escape(xml_safe(text), quote=False)
