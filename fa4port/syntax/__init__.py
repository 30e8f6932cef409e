"""C++ and CUDA source as tokens, with just enough structure to find where to edit."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
