"""Targets and alarms, for files, chart plotters and shore systems."""
