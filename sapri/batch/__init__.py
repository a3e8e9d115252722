"""Works through many recordings, and reports on their traffic."""
