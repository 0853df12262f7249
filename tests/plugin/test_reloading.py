import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from slashpiles.devtools.profile import link_plugin, make_profile


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs a virtual screen")
def test_fifty_loads_in_qgis_s_own_window_neither_crash_nor_leak(site, checkout, tmp_path):
    link_plugin(make_profile(tmp_path), checkout)
    variables = {
        "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path),
        "QT_QPA_PLATFORM": "xcb",
        "CHM": site["CHM"],
        "RECORD": str(tmp_path / "leftovers.json"),
    }
    script = Path(__file__).with_name("reloading.py")
    command = ["xvfb-run", "-a", "qgis", "--noversioncheck", "--nologo", "--code", script]
    subprocess.run(command, env=os.environ | variables, check=True, timeout=600)

    _, after_20, *_, after_50 = json.loads((tmp_path / "leftovers.json").read_text())
    each = {name: (after_50[name] - after_20[name]) / 30 for name in after_20}
    assert each["widgets"] <= 0
    assert each["threads"] < 0.2  # QGIS's own pools come and go
    assert each["files"] < 0.2
    assert each["objects"] < 50  # one load makes thousands
    assert each["megabytes"] < 1
