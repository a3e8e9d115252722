"""Finds, classifies and tracks vessels in marine radar video."""
