"""What dev.py is made of. Not part of the plugin or the wheel."""
