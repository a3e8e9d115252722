"""Joins what AIS says of vessels with what the radar sees."""
