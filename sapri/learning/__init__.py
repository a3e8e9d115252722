"""Learns vessels from a harvest store, and puts the result to work."""
