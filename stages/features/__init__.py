"""Measures each echo."""
