"""One ground-fixed memory of the video. It tells land from what moves, and steadies the heading."""
