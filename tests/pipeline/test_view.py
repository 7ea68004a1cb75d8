import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward.options import Request
from fetchward_worker.conversion import Extraction
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.redirects import Hop
from fetchward_worker.pipeline.document import Document
from fetchward_worker.pipeline.view import View
from fetchward_worker.settings import Settings

URL = "https://a.test/"
LOG = "".join(f"line {number} of the log\n" for number in range(1, 1000))


def view(text, fragment="", found=None, type="text/plain", **options):
    document = Document(Extraction(text, "plain", **found or {}), (Hop(URL, False, 0),), 200, type, "v1", len(text))
    return View(Request.checked(URL + fragment, options), Settings()).page(document, False, Deadline(30))


@given(st.text("ab \n"), st.integers(1, 30))
def test_the_windows_join_to_the_whole(text, size):
    start, parts = 0, []
    while start is not None:
        page = view(text, start=start, max_chars=size)
        parts.append(page.content)
        start = page.next_start
        assert size * 0.9 * page.truncated <= len(page.content) <= size
        assert page.truncated == (start is not None)
    assert "".join(parts) == text


@pytest.mark.parametrize(
    ("text", "size"),
    [("a" * 90 + "\n\nb\n" + "c" * 50, 92), ("a\n\n" + "b" * 92 + "\n" + "c" * 50, 96), ("a\n\n" + "b" * 200, 100)],
)
def test_a_window_ends_between_blocks_or_else_lines(text, size):
    assert view(text, max_chars=100).next_start == size


@pytest.mark.parametrize("cut", [False, True])
def test_past_the_end_is_empty(cut):
    page = view("abc", found={"cut": cut}, start=9)
    assert (page.content, page.next_start, page.truncated) == ("", None, cut)


def test_a_model_reads_the_header_and_how_to_go_on():
    page = view("abcde", max_chars=2)
    assert str(page) == (
        "url: https://a.test/\ntruncated: true\nextraction: plain\n\n"
        "ab\n\n[3 more characters: fetch again with start=2]"
    )
    assert page.text(show_version=True).endswith("start=2 version=v1]")


@pytest.mark.parametrize("fragment", ["#L20-L21", "#L21-L20", "#L20-21", "#L20C3-L21C9"])
def test_a_range_of_lines_is_just_those(fragment):
    assert view(LOG, fragment).content == "line 20 of the log\nline 21 of the log\n"


def test_one_line_opens_the_text_there():
    assert view(LOG, "#L20").content.startswith("line 20 of the log\nline 21")
    assert view(LOG, "#L998-L5000").content == "line 998 of the log\nline 999 of the log\n"


def test_the_lines_of_a_file_view_are_its_anchors():
    found = {"anchors": {"L1": LOG.index("line 5 "), "L2": LOG.index("line 6 ")}}
    assert view(LOG, "#L1-L2", found, "text/html").content == "line 5 of the log\nline 6 of the log\n"


@pytest.mark.parametrize("fragment", ["#café", "#caf%C3%A9", "#Café:~:text=a", "#page=7", "#zoom=50&page=7"])
def test_a_fragment_opens_a_short_window(fragment):
    page = view(LOG, fragment, {"anchors": {"café": 500, "page=7": 500}})
    assert (page.start, page.content[:20]) == (500, LOG[500:520])
    assert 5400 <= len(page.content) <= 6000


@pytest.mark.parametrize("fragment", ["#nowhere", "#L0", "#L5000", "#beyond", "#"])
def test_a_fragment_that_names_nothing_is_ignored(fragment):
    assert view(LOG, fragment, {"anchors": {"beyond": 10**9}}).content == LOG


def test_a_start_or_a_short_text_outweighs_a_fragment():
    assert view(LOG, "#L20", start=0).content == view(LOG, "#L20", max_chars=len(LOG)).content == LOG


def test_a_ceiling_caps_a_size_and_does_not_raise_one():
    assert len(view(LOG, max_chars=9000, ceiling=1000).content) <= 1000
    assert view(LOG, "#L20", ceiling=100_000).start > 0


def outline(*levels):
    return {"outline": [(level, f"Part {number}", 4000 + number * 50) for number, level in enumerate(levels)]}


def test_the_outline_after_a_first_window_drops_its_deepest_levels():
    notes = str(view(LOG, found=outline(*[2, 3, 3, 3] * 6), max_chars=4000)).split("\n\n")[-1]
    assert (notes.count(" ## "), notes.count("###")) == (6, 0)
    assert "Part" not in str(view(LOG, found=outline(2), start=1, max_chars=3000))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=200))
def test_an_outline_is_never_empty_nor_over_its_share(levels):
    lines = str(view(LOG, found=outline(*levels), max_chars=4000)).split("\n\n")[-1].splitlines()[:-1]
    assert 0 < len("\n".join(lines)) <= 200


def test_a_note_says_what_was_left_out():
    assert str(view("a", found={"omitted": 900})).endswith("are left out. raw=true has them.]")


def test_a_query_gives_passages_and_no_next_start():
    page = view(LOG + "\nThe dog sleeps in the van.\n\n" + LOG, query="dogs")
    assert ("The dog sleeps" in page.content, page.truncated, page.next_start) == (True, True, None)


def test_a_query_without_a_match_says_so_and_shows_the_outline_or_the_top():
    assert view(LOG, found=outline(2, 2), query="zeppelin").content.endswith("start=4050 ## Part 1\n")
    assert view(LOG, query="zeppelin").content.startswith(
        "[No passage matches the query. The page starts as follows.]\nline 1"
    )
    assert len(view(LOG, query="zeppelin", max_chars=9).content) == 9


def test_a_short_text_is_whole_and_a_match_outside_it_is_a_note():
    page = view("All about trains.", found={"rest": "Imprint\nThe office opens at nine."}, query="office")
    assert (page.content, page.notes) == ("All about trains.", ("Outside the main content: The office opens at nine.",))


def test_a_word_inside_another_does_not_hide_a_match_outside_the_main_content():
    page = view(f"{LOG}\nThe current is strong.\n", found={"rest": "The rent is due on Monday."}, query="rent")
    assert "The rent is due" in page.content
