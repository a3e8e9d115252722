"""One ground-fixed memory of the video. It tells land, fixed objects and what moves, and steadies the heading."""
