"""How lists are written."""

import re
from string import ascii_lowercase

from fetchward_worker.extract.html.markdown.block_rules import block
from fetchward_worker.extract.html.markdown.writer import Ending, Frame, Writer
from fetchward_worker.extract.html.tree import Element

_INTEGER = re.compile(r"\s*+-?[0-9]{1,8}\s*+")
_ITEM = re.compile(r"- |\d+\. ")
_INTERRUPTS = ("- ", "1. ")  # Only these lists may follow a paragraph with no blank line.
_NUMBERING = re.compile(r"(lower|upper)-?(alpha|latin|roman)|list-style(?:-type)?: ?decimal")
_ROMAN = (("m", 1000), ("cm", 900), ("d", 500), ("cd", 400), ("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10))
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def whole_list(writer: Writer, element: Element) -> Ending:
    frame, outer = Frame("list", numbering=_numbering(element)), writer.frame
    is_ordered = element.tag == "ol" or frame.numbering is not None
    if writer.is_deep() or (outer.flat and not is_ordered and outer.kind not in ("list", "item")):
        return block(writer, element)
    if is_ordered:
        frame.step = 1 if element.get("reversed") is None else -1
        frame.number = _integer(element.get("start"), 1 if frame.step == 1 else len(element.findall("li")))

    def finish(blocks: list[str]) -> None:
        if outer.flat:
            outer.blocks += blocks
            return
        if blocks and outer.kind == "list" and outer.blocks and (marker := _ITEM.match(outer.blocks[-1])):
            # Browsers nest it, though it is in no item.
            blocks = [_indented(writer, " " * marker.end(), "\n".join(blocks))]
        writer.emit_whole("".join(_gap(each, bool(_ITEM.match(each))) + each for each in blocks).lstrip("\n"))

    return writer.open(frame, finish)


def item(writer: Writer, element: Element) -> Ending:
    owner, label = writer.frame, ""
    if writer.is_deep() or (owner.flat and owner.number is None):
        return block(writer, element)
    if owner.number is not None:
        number = _integer(element.get("value"), owner.number)
        owner.number = number + owner.step
        label = f"{_numeral(number, _numbering(element) or owner.numbering)}. "

    def finish(blocks: list[str]) -> None:
        if not blocks:
            return
        if owner.flat:
            owner.blocks += [label + blocks[0], *blocks[1:]]
            return
        marker = label if label[:1].isdigit() else "- "
        if label and marker != label:  # Markdown has only numbers, and the text may refer to clause (b).
            starts_with_text = not blocks[0].startswith(("```", "#", ">", "|")) and not _ITEM.match(blocks[0])
            blocks[:1] = [label + blocks[0]] if starts_with_text else [label.rstrip(), blocks[0]]
        for at in range(1, len(blocks)):
            blocks[at] = _gap(blocks[at], blocks[at].startswith(_INTERRUPTS)) + blocks[at]
        writer.emit_whole(_indented(writer, marker, "".join(blocks)))

    return writer.open(Frame("item"), finish)


def _numbering(element: Element) -> str | None:
    """As the `type` attribute has it: 1, a, A, i or I."""
    if not element.keys():
        return None
    if named := _NUMBERING.findall(f"{element.get('class', '')} {element.get('style', '')}".lower()):
        case, system = named[-1]
        first = "i" if system == "roman" else "a" if system else "1"
        return first.upper() if case == "upper" else first
    return kind if (kind := element.get("type")) in ("a", "A", "i", "I") else None


def _numeral(number: int, numbering: str | None) -> str:
    if numbering in (None, "1") or not 0 < number < 4000:
        return str(number)
    numeral = ""
    if numbering in ("a", "A"):
        while number:
            number, letter = divmod(number - 1, len(ascii_lowercase))
            numeral = ascii_lowercase[letter] + numeral
    else:
        for letters, value in _ROMAN:
            times, number = divmod(number, value)
            numeral += letters * times
        numeral += _ROMAN_UNITS[number]
    return numeral.upper() if numbering in ("A", "I") else numeral


def _gap(block: str, is_item: bool) -> str:
    return "\n" if is_item or block.lstrip(" ").startswith(_INTERRUPTS) else "\n\n"


def _indented(writer: Writer, marker: str, text: str) -> str:
    if "\n" not in text:
        return marker + text
    writer.allowance.spend(len(marker) * text.count("\n"))
    start = "\n" + " " * len(marker)
    # Blank lines stay empty. One pass would miss every second of a run.
    return marker + text.replace("\n", start).replace(f"{start}\n", "\n\n").replace(f"{start}\n", "\n\n")


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and _INTEGER.fullmatch(text) else default
