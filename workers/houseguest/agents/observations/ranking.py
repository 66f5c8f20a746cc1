"""Which of many short texts share the most, and the rarest, words with a query."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_STEM = 6


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def ranked(query: str, texts: Sequence[str]) -> list[int]:
    """The indexes of the texts that share any word, best first. The shorter wins a tie."""
    wanted = _stems(query)
    shared = [wanted & _stems(text) for text in texts]
    counts = Counter(stem for stems in shared for stem in stems)
    weights = {stem: math.log(1 + len(texts) / count) for stem, count in counts.items()}
    scores = {at: math.fsum(map(weights.__getitem__, s)) for at, s in enumerate(shared) if s}
    return sorted(scores, key=lambda at: (-scores[at], len(texts[at])))


def _stems(text: str) -> set[str]:
    return {(word.removesuffix("s") or word)[:_STEM] for word in words_of(text)}
