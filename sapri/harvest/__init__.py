"""Echoes that AIS has labelled."""
