"""Keeps the dock's values from one start of QGIS to the next."""

import json
from collections.abc import Mapping
from typing import Any

from qgis.core import QgsSettings

KEY = "slashpiles/dock/values"


def remember(values: Mapping[str, Any]) -> None:
    QgsSettings().setValue(KEY, json.dumps(values))  # as JSON, since an .ini file loses types


def recall() -> dict[str, Any]:
    try:
        return dict(json.loads(QgsSettings().value(KEY, "{}")))
    except (TypeError, ValueError):
        return {}
