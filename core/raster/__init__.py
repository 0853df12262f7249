"""Rasters, read by window."""
