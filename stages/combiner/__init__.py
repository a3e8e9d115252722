"""Fuses the scores of the classifiers."""
