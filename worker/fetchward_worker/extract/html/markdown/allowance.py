"""How much text a page may become. A few bytes can ask for a long link, a thousand cells or a deep indent."""

from fetchward_policy import Reason

_BASE = 1_000_000
_TIMES_ITS_SIZE = 20


class Allowance:
    """What writing adds to the page's own text is counted before it is built, so memory is bounded too."""

    def __init__(self, page_size: int) -> None:
        self._limit = self._left = _BASE + _TIMES_ITS_SIZE * page_size

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Reason.TOO_COMPLEX.error({"limit": "growth"})

    def check(self, text: str) -> None:
        """The finished text must fit too, in UTF-8."""
        if 4 * len(text) > self._limit and len(text.encode()) > self._limit:
            raise Reason.TOO_COMPLEX.error({"limit": "growth"})
