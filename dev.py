"""Set up, run, test and package Slash Piles. Needs only Python; see docs/development.md."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

USAGE = """usage: python dev.py COMMAND

  demo [FOLDER]   run the whole job through qgis_process on a simulated site
  test [ARGS]     lint, types and tests; ARGS go to pytest
  qgis [ARGS]     open QGIS with the plugin loaded, in a profile of its own
  package         build dist/slashpiles.zip for QGIS, and a wheel
  bench [ARGS]    run the benchmarks
  run CMD...      run any command in the environment

The first command makes the environment, outside the checkout, which takes a few minutes."""

ROOT = Path(__file__).resolve().parent


def steps(command: str, arguments: list[str]) -> list[list[str]]:
    """What a command runs in the environment. Empty if there is no such command."""
    return {
        "demo": [["python", "-m", "slashpiles.devtools.demo", *arguments]],
        "test": [
            ["ruff", "check", "."],
            ["ruff", "format", "--check", "."],
            ["mypy", "--package", "slashpiles"],
            ["pytest", *arguments],
        ],
        "qgis": [["qgis", "--noversioncheck", *arguments]],
        "package": [["python", "-m", "slashpiles.devtools.package"]],
        "bench": [["python", "-m", "slashpiles.benchmarks", *arguments]],
        "run": [arguments] if arguments else [],
    }.get(command, [])


def main(command: str = "", *arguments: str) -> int:
    commands = steps(command, list(arguments))
    if not commands:
        print(USAGE)
        return 0 if command in ("-h", "--help") else 2

    from devtools.environment import find_program, variables_for

    variables = variables_for(ROOT)
    if command != "qgis":
        variables.setdefault("QT_QPA_PLATFORM", "offscreen")
    if command == "test":
        os.chdir(ROOT)
    for step in commands:
        line = [find_program(step[0], variables), *step[1:]]
        if step is commands[-1] and os.name == "posix":
            os.execve(line[0], line, variables)  # so that signals reach the command itself
        if code := subprocess.call(line, env=variables):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
