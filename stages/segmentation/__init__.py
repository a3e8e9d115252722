"""Finds the echoes in radar video."""
