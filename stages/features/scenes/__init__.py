"""Narrows a scene's candidates down, corrects their boxes, and measures them with their surroundings."""
