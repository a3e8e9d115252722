"""Radar video and sensors from the ship's network and serial ports."""
