"""The plugin's life cycle in the QGIS window."""
