"""Speed and accuracy figures: `python dev.py bench`."""
