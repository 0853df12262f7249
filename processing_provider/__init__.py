"""The Processing provider: algorithms, models, and the adapter between QGIS and the core."""
