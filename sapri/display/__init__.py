"""The radar display: a web page, served by a process that only reads taps and sends commands."""
