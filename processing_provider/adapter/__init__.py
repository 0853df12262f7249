"""Turns layers into what the core takes, and what it returns into layers."""
