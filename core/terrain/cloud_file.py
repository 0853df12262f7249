"""A point cloud on disk, with whatever the user has overridden in QGIS. Standard library only."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ..errors import InputError


@dataclass(frozen=True)
class CloudFile:
    """A LAS, LAZ or COPC file, or a virtual point cloud (.vpc) that lists some."""

    path: str
    crs: str | None = None  # WKT; replaces the files' own

    @classmethod
    def of(cls, cloud: "CloudLike") -> "CloudFile":
        return cloud if isinstance(cloud, CloudFile) else cls(os.fspath(cloud))

    @property
    def name(self) -> str:
        return Path(self.path).name

    def members(self) -> list[Path]:
        """The files that hold the points."""
        path = _local(self.path).absolute()
        if path.suffix.lower() != ".vpc":
            return [path]
        try:
            items = json.loads(path.read_text(encoding="utf-8-sig"))["features"]
            assets = [item["assets"] for item in items]
            links = [(each.get("data") or next(iter(each.values())))["href"] for each in assets]
            return list(dict.fromkeys(_tile(link, path) for link in links))
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            StopIteration,
        ) as error:
            raise InputError(
                f"Cannot read {self.name} as a virtual point cloud. Check its path, or build it "
                'again with "Build virtual point cloud (VPC)".'
            ) from error


def _local(link: str) -> Path:
    if link.startswith("file:"):
        from urllib.request import url2pathname  # slow to load, and seldom needed

        return Path(url2pathname(link.removeprefix("file:")))
    if "://" in link:
        raise InputError(f"{link} is not a file on this computer. Download it first.")
    return Path(link)


def _tile(link: str, listing: Path) -> Path:
    """Programs write a link as a path, as a path on Windows, or as part of a URL."""
    spellings = (link, link.replace("\\", "/"), unquote(link))
    paths = [listing.parent / _local(spelling) for spelling in spellings]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise InputError(
        f"{listing.name} lists {paths[0]}, which is not there. Put that file back, or build the "
        'list again with "Build virtual point cloud (VPC)".'
    )


CloudLike = CloudFile | str | os.PathLike[str]
