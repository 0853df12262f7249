"""A point cloud on disk, with whatever the user has overridden in QGIS. Standard library only."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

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
        path = _local(self.path, Path())
        if path.suffix.lower() != ".vpc":
            return [path]
        try:
            items = json.loads(path.read_text(encoding="utf-8-sig"))["features"]
            assets = [item["assets"] for item in items]
            links = [(each.get("data") or next(iter(each.values())))["href"] for each in assets]
            return list(dict.fromkeys(_local(link, path.parent) for link in links))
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


def _local(link: str, folder: Path) -> Path:
    if "://" in link:
        raise InputError(f"{link} is not a file on this computer. Download it first.")
    return (folder / link).absolute()


CloudLike = CloudFile | str | os.PathLike[str]
