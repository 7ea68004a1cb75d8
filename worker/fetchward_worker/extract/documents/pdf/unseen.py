"""Words that a person cannot see: white, transparent or tiny ones, on a bare part of the page.

Whatever lies over a picture, a drawing or a fill stays, and so a scan's OCR layer does.
"""

import ctypes
from contextlib import closing
from typing import Any

import pypdfium2
from pypdfium2 import raw

Edges = tuple[float, float, float, float]  # Left, bottom, right and top, in the file's own coordinates.

_WHITE = 252  # And above, in each channel.
_TINY = 1.5  # Points, for a word's height and the width of each of its characters.
_MAX_COMPARISONS = 1_000_000
_PIXELS = 1200  # Along the longer side of the picture.


class Ink:
    def __init__(self, page: pypdfium2.PdfPage, layer: Any) -> None:
        self._page, self._layer = page, layer
        self._color = [ctypes.c_uint() for _ in "RGBA"]

    def is_faint(self, index: int) -> bool:
        """Whether a character may leave no mark on white. PDFium calls a gradient white too."""
        if raw.FPDFText_GetFillColor(self._layer, index, *self._color) and self._is_clear():
            return True
        mode: int = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._layer, index))
        return mode in (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)

    def unseen(self, faint: dict[int, Edges], tiny: dict[int, Edges]) -> set[int]:
        """Which of the suspected words are certain."""
        if not faint and not tiny:
            return set()
        graphics = self._graphics()
        if len(graphics) * (len(faint) + len(tiny)) > _MAX_COMPARISONS:
            return set()
        bare = {key for key, word in (faint | tiny).items() if not any(_meet(word, each) for _, each in graphics)}
        doubtful = {key: faint[key] for key in bare - tiny.keys()}
        if doubtful:
            for graphic, _ in graphics:  # They touch none of these words, and a picture is dear to unpack.
                raw.FPDFPageObj_SetIsActive(graphic, False)
            bare -= self._marked(doubtful)
        return bare

    def _is_clear(self) -> bool:
        red, green, blue, alpha = self._color
        return not alpha.value or (red.value >= _WHITE and green.value >= _WHITE and blue.value >= _WHITE)

    def _graphics(self) -> list[tuple[Any, Edges]]:
        """All that is drawn but text and white paths, which many programs lay under a page."""
        found, edges = [], [ctypes.c_float() for _ in range(4)]
        for index in range(raw.FPDFPage_CountObjects(self._page)):
            each = raw.FPDFPage_GetObject(self._page, index)
            kind = raw.FPDFPageObj_GetType(each)
            is_white = kind == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetFillColor(each, *self._color)
            if kind != raw.FPDF_PAGEOBJ_TEXT and not (is_white and self._is_clear()):
                raw.FPDFPageObj_GetBounds(each, *edges)
                found.append((each, (edges[0].value, edges[1].value, edges[2].value, edges[3].value)))
        return found

    def _marked(self, words: dict[int, Edges]) -> set[int]:
        """Those in whose place a picture of the page is not all white."""
        scale = _PIXELS / max(*self._page.get_size(), 1)
        with closing(self._page.render(scale, grayscale=True, may_draw_forms=False)) as picture:
            pixels, place, marked = bytes(picture.buffer), picture.get_posconv(self._page).to_bitmap, set()
            for key, (left, bottom, right, top) in words.items():
                inset = min(right - left, top - bottom) / 4  # Its neighbours reach into its box.
                corners = place(left + inset, bottom + inset), place(right - inset, top - inset)
                (x0, x1), (y0, y1) = (sorted(max(each, 0) for each in pair) for pair in zip(*corners, strict=True))
                starts = (y * picture.stride for y in range(y0, min(y1 + 1, picture.height)))
                rows = (pixels[start + x0 : start + min(x1 + 1, picture.width)] for start in starts)
                if any(min(row, default=_WHITE) < _WHITE for row in rows):
                    marked.add(key)
        return marked


def is_tiny(width: float, height: float, characters: int) -> bool:
    """A font with no measures gives boxes of no size."""
    return 0 < height < _TINY and 0 < width < _TINY * characters


def _meet(one: Edges, other: Edges) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
