"""Reads radar video and sensors."""
