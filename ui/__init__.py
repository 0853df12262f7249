"""The dock and its plots. The science is in `core`."""
