"""Bands, named indices and ratios, from a raster or a table of spectra."""
