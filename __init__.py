"""Slash Piles: find and measure slash piles in drone surveys."""


def classFactory(iface: object) -> object:
    """The entry point that QGIS calls."""
    from .plugin.lifecycle import SlashPilesPlugin

    return SlashPilesPlugin(iface)
