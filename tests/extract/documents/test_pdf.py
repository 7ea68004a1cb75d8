import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from documents import at, grid, lines, pdf, read
from fetchward_policy import Reason
from reader import refusal

LONG = "The harbour office keeps a record of every vessel that comes in on the"
PROSE = lines(400, LONG, LONG.lower(), "tide.")
TIDES = grid(100, ["Day", "High", "Low"], ["Monday", "6:10", "12:25"], ["Tuesday", "7:02", "13:15"])
TIDES_TABLE = "| Day | High | Low |\n| --- | --- | --- |\n| Monday | 6:10 | 12:25 |\n| Tuesday | 7:02 | 13:15 |"


def text(drawn, **parts):
    return read("pdf", pdf(drawn, **parts)).text.removeprefix("[Page 1 of 1]\n\n")


def test_a_pdf_is_read_page_by_page():
    found = read("pdf", pdf(at(50, 50, "Apples") + at(9000, 50, "off the page"), "", at(50, 50, "Plums")))
    assert found.mode == "plain"
    assert found.text == "[Page 1 of 3]\n\nApples\n\n[Page 2 of 3]\n\n[No text]\n\n[Page 3 of 3]\n\nPlums"
    assert found.text[found.anchors["page=3"] :] == "[Page 3 of 3]\n\nPlums"


def test_an_unreadable_pdf_says_why():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    assert refusal(pdf(at(50, 50, "a"), trailer=lock), "application/pdf") is Reason.PDF_LOCKED
    assert refusal(b"%PDF-1.4", "application/pdf") is Reason.PDF_BROKEN
    assert refusal(pdf(""), "application/pdf") is Reason.PDF_SCAN


def test_a_damaged_page_is_named_and_the_others_are_read():
    body = pdf(at(50, 50, "Apples"), at(50, 50, "Plums")).replace(b"5 0 obj", b"9 0 obj")
    assert read("pdf", body).text.endswith("Apples\n\n[Page 2 of 2]\n\n[This page is damaged, and could not be read]")


def test_what_the_file_declares():
    info = "<</Title(Tides\\n2024)/Author(Port office)/CreationDate(D:20240131120000+01'00')/ModDate(D:20241341)>>"
    found = read("pdf", pdf(PROSE, trailer="/Info 100 0 R", objects=[info]))
    assert (found.title, found.author) == ("Tides 2024", "Port office")
    assert (found.published, found.modified) == ("2024-01-31T12:00:00+01:00", None)


def test_wrapped_lines_are_joined_and_short_ones_are_not():
    assert text(lines(50, "Port office", "1 Quay Street") + PROSE) == (
        f"Port office\n1 Quay Street\n\n{LONG} {LONG.lower()} tide."
    )


@pytest.mark.parametrize(
    ("first", "second", "elsewhere", "joined"),
    [
        ("morn-", "ing", "", "morning"),
        ("ebb-", "tide", "An ebb-tide.", "ebb-tide"),
        ("ebb-", "tide", "An ebbtide, an ebb, a tide.", "ebbtide"),
        ("well-", "known", "It is known well.", "well-known"),
        ("Anglo-", "Saxon", "", "Anglo-Saxon"),
    ],
)
def test_a_word_is_rejoined_at_a_lines_end(first, second, elsewhere, joined):
    assert f"the {joined} way" in text(lines(50, f"{LONG} {first}", f"{second} way") + at(50, 300, elsewhere))


def test_larger_type_makes_headings_with_an_outline():
    found = read("pdf", pdf(at(50, 50, "Tide tables", 20) + at(50, 380, "Spring tides", 14) + PROSE))
    assert [(level, title) for level, title, _ in found.outline] == [(1, "Tide tables"), (2, "Spring tides")]
    assert found.text[found.anchors["spring-tides"] :].startswith("## Spring tides\n\nThe harbour")


def test_bookmarks_decide_the_headings_where_there_are_enough():
    names = ["Ebb", "Flood", "Neap", "Spring", "Slack"]
    marks = [f"<</Title({name})/Dest[3 0 R/Fit]/Next {101 + n} 0 R>>" for n, name in enumerate(names)]
    drawn = at(50, 30, "A large slogan", 20) + "".join(
        at(50, 60 + 40 * n, f"{n} {name}") for n, name in enumerate(names)
    )
    found = read("pdf", pdf(drawn + PROSE, catalog="/Outlines<</First 100 0 R>>", objects=marks))
    assert [title for _, title, _ in found.outline] == [f"{n} {name}" for n, name in enumerate(names)]


def test_a_table_between_paragraphs():
    assert text(at(50, 84, LONG) + TIDES + at(50, 148, LONG)) == f"{LONG}\n\n{TIDES_TABLE}\n\n{LONG}"


def test_a_table_on_a_turned_page():
    assert text(f"0 1 -1 0 800 0 cm {TIDES}", page="/Rotate 90") == TIDES_TABLE


def test_cells_keep_their_columns_whether_empty_or_of_several_lines():
    drawn = grid(100, ["", "Hours", "Cost"], ["Paint and\nvarnish", "2", "a|b\nc"], ["Parts", "", "2,100"])
    assert text(drawn).splitlines()[2:] == ["| Paint and varnish | 2 | a\\|b c |", "| Parts |  | 2,100 |"]


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (grid(50, ["-", "Ropes"], ["-", "Sails"], step=20), "- Ropes\n- Sails"),
        (grid(50, ["1.", "Ropes"], ["2.", "Sails"], step=30), "1. Ropes\n2. Sails"),
        (grid(50, ["Ropes . . . . . .", "3"], ["Sails . . . . . .", "9"]), "Ropes … 3\nSails … 9"),
        (lines(50, "int   a;", "  long b; ```", font="code"), "````\nint   a;\n  long b; ```\n````"),
    ],
)
def test_lists_contents_and_code_are_not_tables(drawn, expected):
    assert text(drawn) == expected


def test_columns_are_read_one_after_the_other_and_a_late_title_first():
    left, right = (
        lines(100, *[f"{side} column of this page, line {n}" for n in range(30)], x=x)
        for side, x in [("left", 50), ("right", 320)]
    )
    found = text(at(50, 780, "footer") + left + right + at(50, 50, "Title", 20))
    assert [word for word in found.split() if word in ("Title", "left", "right")] == ["Title"] + ["left"] * 30 + [
        "right"
    ] * 30
    assert "|" not in found


def test_a_raised_number_does_not_become_a_digit():
    assert (
        text("BT /roman 10 Tf 50 700 Td (10) Tj /roman 7 Tf 4 Ts (3) Tj /roman 10 Tf 0 Ts ( or 103) Tj ET")
        == "10^3 or 103"
    )


def test_page_text_makes_no_markup():
    assert text(lines(50, "# One", "<b>two</b> [a]\\(b\\)")) == "\\# One\n\\<b>two\\</b> [a]\\(b)"


@pytest.mark.parametrize(
    ("url", "links", "expected"),
    [
        ("https://b.test/", True, "[Tides](https://b.test/) today"),
        ("https://b.test/", False, "Tides today"),
        ("javascript:go", True, "Tides today"),
    ],
)
def test_links(url, links, expected):
    link = f"/Annots[<</Subtype/Link/Rect[49 746 72 760]/A<</S/URI/URI({url})>>>>]"
    assert read("pdf", pdf(at(50, 50, "Tides today"), page=link), links=links).text.endswith(f"\n{expected}")


def test_filled_fields_follow_their_labels():
    def widget(y, entries):
        return f"<</Type/Annot/Subtype/Widget/Rect[120 {797 - y} 200 {809 - y}]{entries}>>"

    ticked = "/FT/Btn/T({0})/V/{1}/AS/{1}/AP<</N<</Yes<<>>>>>>".format
    fields = [
        widget(50, "/Parent 105 0 R"),
        widget(150, ticked("paid", "Yes")),
        widget(250, ticked("insured", "Off")),
        widget(250, "/FT/Tx/T(hidden)/V(unseen)/F 2"),
        widget(250, "/FT/Tx/T(pin)/V(1234)/Ff 8192"),
        "<</FT/Tx/T(f1)/TU(Name)/V(Sea Holly)/Kids[100 0 R]>>",
    ]
    own = " ".join(f"{n} 0 R" for n in range(101, 105))
    drawn = at(50, 50, "Vessel:") + at(50, 150, "Paid:") + at(50, 250, "Insured:")
    form = {"page": f"/Annots[100 0 R {own}]", "catalog": f"/AcroForm<</Fields[105 0 R {own}]>>", "objects": fields}
    assert text(drawn, **form) == "Vessel: [Name: Sea Holly]\n\nPaid: [paid: checked, Yes]\n\nInsured:"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 5),
            st.integers(0, 12),
            st.sampled_from([7, 10, 16]),
            st.sampled_from(["roman", "bold", "code"]),
        ),
        min_size=1,
        max_size=30,
        unique_by=lambda each: each[:2],  # PDFium takes letters on top of each other for bold type.
    )
)
def test_no_layout_loses_or_repeats_a_word(placed):
    words = [f"w{n:02}{'abcdefg'[n % 7]}" for n in range(len(placed))]
    drawn = "".join(
        at(50 + 70 * x, 50 + 11 * y, f"{word} ", *style) for word, (x, y, *style) in zip(words, placed, strict=True)
    )
    assert Counter(re.findall(r"w\d\d[a-g]", text(drawn))) == Counter(words)
