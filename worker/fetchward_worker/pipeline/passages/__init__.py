"""The passages of a text that answer a query. An answer holds only the page's words, and never the query's."""

from collections.abc import Sequence

from fetchward_worker.deadline import Deadline
from fetchward_worker.pipeline.passages.ranking import Index, Ranking
from fetchward_worker.pipeline.passages.sections import Heading, Sections
from fetchward_worker.pipeline.passages.selection import Selection, excerpt
from fetchward_worker.pipeline.passages.splitting import Splitter
from fetchward_worker.pipeline.passages.terms import Term, terms_of

__all__ = ["answer", "elsewhere"]

_LABEL = 60  # The characters that a label usually takes.
_FAIR_MATCH, _GOOD_MATCH = 0.3, 0.75  # Shares of the query.
_MAX_LINE, _MAX_LINES = 500, 8  # From outside the main content.
_CAPTION = 40  # A shorter line may only name what the next one says.
_OUTSIDE = "[Outside the main content. Fetch with raw=true to read around these lines.]\n"


def answer(text: str, outline: Sequence[Heading], rest: str, query: str, size: int, deadline: Deadline) -> str | None:
    """At most `size` characters: the best passages in page order, and then any better lines of `rest`."""
    terms, splitter = terms_of(query), Splitter(text, size - _LABEL, deadline)
    sections = Sections(splitter, outline)
    ranking = Ranking(splitter, sections.passages, terms, sections.contexts)
    lines = _better_lines(rest, ranking, terms, deadline)
    if not ranking.coverage:
        return _outside(lines, size) or None
    outside = _outside(lines, size // 3)
    selection = Selection(splitter, sections, size - len(outside) - bool(outside))
    selection.fill(ranking.scores(sections.groups), terms)
    return "\n".join(filter(None, (str(selection), outside)))


def elsewhere(text: str, rest: str, query: str) -> str | None:
    """For a text that is shown whole: the best line of `rest`, if it matches well and the text does not."""
    if not rest:
        return None
    terms, deadline = terms_of(query), Deadline(float("inf"))  # The caller's limits on both texts bound the time.
    splitter = Splitter(text, 0, deadline)
    ranking = Ranking(splitter, list(splitter.pieces(0, len(text))), terms)
    return next(iter(_better_lines(rest, ranking, terms, deadline, _FAIR_MATCH)), None)


def _better_lines(rest: str, ranking: Ranking, terms: list[Term], deadline: Deadline, least: float = 0) -> list[str]:
    """The lines that hold more of the query than any passage does, best first."""
    if ranking.coverage >= _GOOD_MATCH:
        return []
    least = max(ranking.coverage * 1.01, _FAIR_MATCH) if ranking.coverage else least
    lines = rest.splitlines()
    shares = ranking.coverage_of(Index(lines, deadline))
    better = sorted((at for at in shares if shares[at] >= least), key=lambda at: (-shares[at], -len(lines[at]), at))
    shown = []
    for at in better[:_MAX_LINES]:
        line = " ".join(lines[at : at + (2 if len(lines[at]) < _CAPTION else 1)])
        start, end = excerpt(Splitter(line, _MAX_LINE, deadline), 0, len(line), _MAX_LINE, terms)
        shown.append(line[start:end].strip())
    return list(dict.fromkeys(filter(None, shown)))


def _outside(lines: list[str], size: int) -> str:
    shown = ""
    for line in lines:
        if len(_OUTSIDE) + len(shown) + len(line) < size:
            shown += f"{line}\n"
    return shown and _OUTSIDE + shown
