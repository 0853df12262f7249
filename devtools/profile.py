"""A QGIS profile with the plugin enabled, apart from the user's own. Standard library only."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

# Besides enabling the plugin, this stops QGIS from going online by itself.
SETTINGS = r"""[PythonPlugins]
processing=true
slashpiles=true

[core]
httpsfeedqgisorg\disabled=true

[fonts]
downloadMissingFonts=false

[plugin-manager]
automatically-check-for-updates=false

[qgis]
checkVersion=false
"""


def make_profile(home: Path) -> Path:
    """Make the profile that `QGIS_CUSTOM_CONFIG_PATH=home` selects. Returns its plugin folder."""
    profile = home / "profiles" / "default"
    for organisation in ("QGIS", "qgis.org"):  # macOS uses the second
        settings = profile / organisation / "QGIS3.ini"
        if not settings.exists():
            settings.parent.mkdir(parents=True, exist_ok=True)
            settings.write_text(SETTINGS, encoding="utf-8")
    plugins = profile / "python" / "plugins"
    plugins.mkdir(parents=True, exist_ok=True)
    return plugins


def link_plugin(plugins: Path, checkout: Path) -> None:
    """Give the checkout its package's name, whatever its folder is called."""
    link = plugins / "slashpiles"
    if link.exists():
        return
    if os.name == "nt":  # a junction, unlike a symbolic link, needs no special rights
        subprocess.run(["cmd", "/c", "mklink", "/J", link, checkout], check=True)
    else:
        with suppress(FileExistsError):  # another command got there first
            link.symlink_to(checkout, target_is_directory=True)
