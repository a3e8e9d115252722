"""Scores each echo by class."""
