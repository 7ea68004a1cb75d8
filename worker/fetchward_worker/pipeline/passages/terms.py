"""What a query looks for, in any script.

A text is never cut into words, which would take longer than all else. It is folded, and searched for each term.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from fetchward_worker.pipeline.passages.languages import Language, language_of

_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANA = "\u3041-\u30fa\u30fc-\u30ff"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar and Khmer.
_HANGUL = "\uac00-\ud7a3"  # It has spaces, but joins its particles and compounds.
UNSPACED = _IDEOGRAPHS + _KANA + _SOUTHEAST_ASIAN

_MAX_TERMS = 150  # Each is a few passes over the text.
_SHORTEST_STEM = 3
_PREFIX_LENGTH = 5
_LONGEST_ENDING = 3  # A prefix that drops more of a stem is no match by itself.

# The forms of a word share a weight of 1. The prefix serves where the stemmer is for another language.
_WHOLE, _STEM, _PREFIX, INSIDE = 0.22, 0.45, 0.27, 0.06
_PAIR = 0.35  # Two words in the query's order.
_COMPOUND = 0.85  # Two that are one, as in `asyncio.run` or `3.7`.
_PART = 0.4  # Of an identifier, or one character of a word.

# Accents, Hebrew and Arabic vowels, the nukta and joiners: writers use them or not, and inflection moves them.
_OPTIONAL = re.compile("[\xad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\u0670\u093c\u200b-\u200f]")
_PUNCTUATION = re.compile(
    "[\xa1-\xbf\u05be\u060c\u061b\u061f\u06d4\u0964\u0965\u2010-\u205e\u3001-\u3004\u3008-\u3020\u30fb]"
)
_SAME_LETTERS = dict(zip("ıđłø\u0649\u06cc\u06a9\u0629", "idlo\u064a\u064a\u0643\u0647", strict=True))
_ASCII_FOLDING = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_CHUNK = 500  # Normalizing a run of combining marks takes quadratic time.

_RUN = re.compile(f"(?P<unspaced>[{UNSPACED}{_HANGUL}]++)|[^ {UNSPACED}{_HANGUL}]++")
_JOINER = re.compile(r"[-_./]|::")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class Term(NamedTuple):
    # How it may stand in folded text, each with a weight. A space at either end holds it to that end of a word.
    forms: tuple[tuple[bytes, float], ...]
    is_word: bool  # Else it is a part or a pair of words, which is no match by itself.


def fold(text: str) -> bytes:
    """Without case, accents or punctuation, and with a space at each end. Bytes are the quickest to translate."""
    if not text.isascii():
        text = "".join(_fold_unicode(text[at : at + _CHUNK]) for at in range(0, len(text), _CHUNK))
    return f" {text} ".encode(errors="replace").translate(_ASCII_FOLDING)


def _fold_unicode(text: str) -> str:
    text = _PUNCTUATION.sub(" ", _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold()))
    for letter, plain in _SAME_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def terms_of(query: str) -> list[Term]:
    query = unicodedata.normalize("NFKC", query)
    runs = list(_RUN.finditer("".join(each if _is_in_word(each) else " " for each in query)))
    terms = [term for run in runs if run["unspaced"] for term in _ngrams(run[0])]
    words = [run for run in runs if not run["unspaced"]]
    language = language_of([word[0] for word in words])
    wanted = [word for word in words if not language.is_stop_word(word[0])] or ([] if terms else words)
    for word in wanted:
        terms += [*_word(word[0], language), *_identifier(word[0])]
    for first, second in pairwise(words):
        if share := ((first in wanted) + (second in wanted)) / 2:
            is_one = language.writes_syllables or _JOINER.fullmatch(query, first.end(), second.start())
            weight = _COMPOUND if is_one else _PAIR
            terms.append(Term(((fold(f"{first[0]} {_stem(second[0], language)}").rstrip(), share * weight),), False))
    usable = [term for term in dict.fromkeys(terms) if all(needle.strip() for needle, _ in term.forms)]
    return sorted(usable, key=lambda term: not term.is_word)[:_MAX_TERMS]


def _is_in_word(character: str) -> bool:
    """Python's `\\w` would cut Hindi and Thai at their vowels."""
    category = unicodedata.category(character)
    return category[0] in "LMN" or category == "Cf"


def _stem(word: str, language: Language) -> str:
    """What the word's inflections have in common, folded. A stemmer may also rewrite an ending, as in `happi`."""
    whole, stem = (fold(each).strip().decode() for each in (word, language.stem(word.lower())))
    if stem not in whole:
        stem = commonprefix([whole, stem])  # noqa: RUF071 - These are words, not paths.
    return stem if len(stem) >= _SHORTEST_STEM else whole


def _word(word: str, language: Language) -> Iterator[Term]:
    whole, stem = fold(word).decode(), _stem(word, language)
    if len(stem) < _SHORTEST_STEM or word.isdigit() or language.writes_syllables:
        yield Term(((whole.encode(), 1),), True)
        return
    edge = "" if language.has_prefixes else " "
    forms = defaultdict[bytes, float](float, {whole.encode(): _WHOLE})
    forms[(edge + stem).encode()] += _STEM
    forms[(stem if len(stem) > _SHORTEST_STEM else edge + stem).encode()] += INSIDE  # Of a compound or an identifier.
    prefix = (edge + stem[:_PREFIX_LENGTH]).encode()
    if len(stem) <= _PREFIX_LENGTH + _LONGEST_ENDING:
        forms[prefix] += _PREFIX
    else:
        yield Term(((prefix, _PREFIX),), False)
    yield Term(tuple(forms.items()), True)


def _identifier(word: str) -> Iterator[Term]:
    """`maxRetries` is also `max_retries`."""
    if len(parts := _CAMEL_CASE.split(word)) > 1:
        yield Term(((fold(" ".join(parts)), 1),), True)
        yield from (Term(((fold(part).rstrip(), _PART),), False) for part in parts if len(part) >= _SHORTEST_STEM)


def _ngrams(run: str) -> Iterator[Term]:
    """Where words cannot be told apart, every few characters in a row stand in for them."""
    length = min(len(run), 3 if re.match(f"[{_SOUTHEAST_ASIAN}]", run) else 2)
    for at in range(len(run) - length + 1):
        yield Term(((fold(run[at : at + length]).strip(), 1),), True)
    for character in re.findall(f"[{_IDEOGRAPHS}{_HANGUL}]", run):
        yield Term(((fold(character).strip(), _PART),), False)
