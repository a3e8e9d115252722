"""Keeps outside text harmless."""


def printable(text: str) -> str:
    """Escape what a terminal would obey, line ends included."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
