"""Collision, shore, zone and sensor alarms."""
