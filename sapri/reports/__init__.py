"""What Sapri tells of past runs."""
