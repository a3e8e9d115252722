"""What one stage puts out: watched, drawn, saved, and played again."""
