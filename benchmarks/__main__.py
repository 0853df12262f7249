"""Runs the named benchmarks, or all of them, and prints their tables as Markdown."""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))


def main() -> None:
    parser = argparse.ArgumentParser("python dev.py bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    names = parser.parse_args().suites or SUITES
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}")
    for name in names:
        suite = importlib.import_module(f"{__package__}.suites.{name}")
        print(f"\n## {name}\n\n{suite.__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            suite.run(Path(folder))


if __name__ == "__main__":
    main()
