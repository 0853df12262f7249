"""Builds the zip for QGIS and the wheel for plain Python."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FILES = ("__init__.py", "metadata.txt", "resources.qrc", "LICENSE", "README.md", "CHANGELOG.md")
FOLDERS = ("core", "plugin", "processing_provider", "ui")


def build_zip(folder: Path) -> Path:
    paths = [ROOT / name for name in FILES]
    paths += [path for name in FOLDERS for path in sorted((ROOT / name).rglob("*"))]
    target = folder / "slashpiles.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            inside = path.relative_to(ROOT)
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in inside.parts):
                archive.write(path, "slashpiles" / inside)
    return target


def build_wheel(folder: Path) -> Path:
    options = ["--wheel", "--no-isolation", "--outdir", str(folder), str(ROOT)]
    subprocess.run([sys.executable, "-m", "build", *options], check=True, stdout=subprocess.DEVNULL)
    return max(folder.glob("slashpiles-*.whl"), key=lambda path: path.stat().st_mtime)


if __name__ == "__main__":
    print(build_zip(ROOT / "dist"))
    print(build_wheel(ROOT / "dist"))
