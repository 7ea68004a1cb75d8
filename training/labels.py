"""Which of a page's blocks are content, found by matching them with the page's gold text."""

import re
from collections import Counter

_SHORT, _PARAGRAPH = 5, 30  # Words.
_MOST = 0.6


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _runs(tokens: list[str]) -> list[tuple[str, ...]]:
    return list(zip(tokens, tokens[1:], tokens[2:], strict=False))


def label(texts: list[str], gold: str) -> list[bool]:
    """A long block counts by its runs of three words. A short one must be a line of the gold, or fit its neighbours."""
    gold_words = words(gold)
    runs, flat = set(_runs(gold_words)), f" {' '.join(gold_words)} "
    lines = Counter(" ".join(words(line)) for line in gold.splitlines())
    blocks = [words(text) for text in texts]
    copies = Counter(" ".join(block) for block in blocks)
    labels, wanted = [], set()
    for at, block in enumerate(blocks):
        line = " ".join(block)
        before = [word for other in blocks[max(at - 2, 0) : at] for word in other][-2:]
        after = [word for other in blocks[at + 1 : at + 3] for word in other][:2]
        fits = f" {' '.join(before + block)} " in flat or f" {' '.join(block + after)} " in flat
        if len(block) > _SHORT:
            covered = len({start + n for start, run in enumerate(_runs(block)) if run in runs for n in range(3)})
            found = covered > _MOST * len(block) or covered > max(_PARAGRAPH, 0.4 * len(block))
            # Of a text that the page repeats, the first copy counts, and any other that the gold repeats too.
            labels.append(found and (line not in wanted or flat.count(line) >= copies[line]))
            wanted.add(line)
        else:
            labels.append(bool(block) and (fits or lines[line] >= copies[line]))
    return labels
