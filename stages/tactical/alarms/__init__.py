"""Collision, zone and sensor alarms."""
