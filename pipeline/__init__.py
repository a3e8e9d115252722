"""Runs any graph of stages, in one process or in many. Knows nothing about radar."""
