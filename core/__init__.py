"""All the science. Imports neither qgis nor Qt."""
