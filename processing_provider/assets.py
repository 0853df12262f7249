"""Files that ship with the plugin. They load by path, which works with any version of Qt."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
ICON = ROOT / "plugin" / "icons" / "slashpiles.svg"
MODELS = ROOT / "processing_provider" / "models"
