"""Keeps what acquisition puts out in MCAP files, and plays it again."""
