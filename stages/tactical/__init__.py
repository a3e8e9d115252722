"""Tracks the plots and delivers targets."""
