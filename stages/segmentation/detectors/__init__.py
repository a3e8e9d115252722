"""One file for each way to tell echoes from their surroundings."""
