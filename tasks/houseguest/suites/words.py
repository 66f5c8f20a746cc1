"""The one way that the suites count words."""


def count_words(text: str) -> int:
    """Runs of characters between spaces. Bullets, dashes and other bare marks are not words."""
    return sum(any(map(str.isalnum, word)) for word in text.split())
