"""Answers to a query: what is found, how it is shown, and what is never cut."""

import json
import re
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward import FetchError
from fetchward.known_urls import _references
from fetchward_worker.conversion import Extraction
from fetchward_worker.deadline import Deadline
from fetchward_worker.extract.outline import with_outline
from fetchward_worker.pipeline.passages import answer, elsewhere

PROSE = "The ferry leaves the north quay at dawn, and is back before the tide turns. " * 3
FILLER = f"{PROSE}\n\n" * 40
DOGS = "Dogs ride for two pounds each, and must wear a lead."


def ask(text, query, size=1500, rest=""):
    said = answer(text, with_outline(Extraction(text, "plain")).outline, rest, query, size, Deadline(60))
    assert not said or (len(said) <= size and said.endswith("\n"))
    return said


def runs(said):
    """Each offset, with its headings and what stands under them."""
    parts = re.split(r"(?m)^\[start=(\d+)\] ?(.*)\n", said)[1:]
    return [(int(parts[at]), parts[at + 1], parts[at + 2].rstrip()) for at in range(0, len(parts), 3)]


def test_passages_come_in_page_order_under_their_headings_and_offsets():
    text = f"# Ferries\n\n## Decks\n\n{FILLER}A dog bowl.\n\n{FILLER}## Fares\n\n### Pets\n\n{FILLER}{DOGS}\n\n{FILLER}"
    (first, decks, bowl), (second, pets, dogs) = runs(ask(text, "Must my dog wear a lead?", 3000))
    assert (decks, pets) == ("Decks", "Fares > Pets")
    assert "A dog bowl." in bowl
    assert DOGS in dogs
    assert text.startswith(bowl, first)
    assert text.startswith(dogs, second)


def test_a_heading_speaks_for_its_section():
    assert "Within thirty days." in ask(f"{FILLER}## Refunds\n\n{PROSE}\n\n{PROSE}\n\nWithin thirty days.", "refund")


@pytest.mark.parametrize("query", ["zeppelin", "What is a zeppelin?", "?!", "\u200b", "constitution", "\ud800"])
def test_nothing_matches(query):
    assert ask(f"{FILLER}A constant.", query) is None


def test_a_links_target_is_not_its_words():
    assert ask(f"{FILLER}[Fares](https://a.test/zeppelin)", "zeppelin") is None


@pytest.mark.parametrize(
    ("sentence", "query"),
    [
        ("Unhappy puppies are soothed.", "soothing a puppy"),
        ("Set max_retries to three.", "maxRetries"),
        ("Call setSocketTimeout first.", "timeout"),
        ("The WHO says so.", "WHO"),
        ("Die Hundesteuer für große Tiere.", "Wie hoch ist die Steuer?"),
        ("Las NACIONES firmaron.", "¿Qué nación?"),
        ("Oraşele sunt mari.", "oraș"),
        ("ISPARTA köpekleri.", "ısparta"),
        ("Biletlerin fiyatı.", "biletler"),
        ("Đường đến bến phà.", "duong"),
        ("Giá vé là hai đồng.", "Giá vé là bao nhiêu?"),
        ("Провоз «собаки» платный.", "Сколько за собаку?"),
        ("Οι τιμές των εισιτηρίων.", "εισιτήριο"),
        ("يُسمح بالكِلاب على السفينة.", "هل الكلاب؟"),
        ("कुत्तों का किराया दो रुपये है।", "कुत्ते"),
        ("สุนัขต้องเสียค่าโดยสารสองปอนด์", "ค่าโดยสารเท่าไร"),
        ("携带宠物需要购买船票。", "宠物要票吗"),
        ("ペットの運賃は二百円です。", "ﾍﾟｯﾄはいくら"),
        ("강아지는 요금이 있습니다.", "강아지의 요금은"),
    ],
)
def test_words_are_found_in_other_forms_and_in_any_script(sentence, query):
    assert sentence in ask(f"{FILLER}{sentence}\n\n{FILLER}", query, 600)


def test_a_code_block_comes_whole():
    code = "```py\n" + "\n\n".join(f"moor({'bollard' if n == 30 else 'ring'}, {n})" for n in range(60)) + "\n```"
    assert code in ask(f"{FILLER}{code}\n\n{FILLER}", "bollard")


@pytest.mark.parametrize("indent", ["", "  ", "> "])
def test_a_code_block_that_cannot_fit_is_cut_between_lines_and_fenced_again(indent):
    lines = ["````py", *(f"moor({'bollard' if n == 300 else 'ring'}, {n})" for n in range(600)), "````"]
    [(_, _, shown)] = runs(ask(FILLER + "".join(f"{indent}{line}\n" for line in lines), "bollard"))
    first, *middle, last = (line.removeprefix(indent) for line in shown.splitlines())
    assert (first, last) == ("````py", "````")
    assert "moor(bollard, 300)" in middle
    assert set(middle) < set(lines)


def test_rows_come_whole_under_their_head():
    rows = [f"| {'Skerry' if n == 450 else 'Isle'} {n} | Far. {PROSE[: n % 99]} |" for n in range(600)]
    text = FILLER + "| Landing | Note |\n| --- | --- |\n" + "\n".join(rows)
    [(start, _, shown)] = runs(ask(text, "Skerry"))
    head, rule, *found = shown.splitlines()
    assert (head, rule) == ("| Landing | Note |", "| --- | --- |")
    assert rows[450] in found
    assert set(found) < set(rows)
    assert text.startswith(found[0], start)


@pytest.mark.parametrize(("before", "between"), [(FILLER, "\t"), ("", ",")], ids=["text", "csv"])
def test_so_do_rows_of_plain_text(before, between):
    rows = ["Landing,Fare", *(f"{'Skerry' if n == 450 else 'Isle'},{n}" for n in range(600))]
    [(_, _, shown)] = runs(ask(before + "\n".join(rows).replace(",", between), "Skerry"))
    assert shown.startswith(f"Landing{between}Fare\n")
    assert f"\nSkerry{between}450\n" in shown


def test_one_line_of_json_is_cut_between_its_records():
    records = [{"id": n, "name": "skerry" if n == 700 else "isle", "url": f"https://a.test/{n},x"} for n in range(999)]
    [(_, _, shown)] = runs(ask(json.dumps(records, separators=(",", ":")), "skerry"))
    assert records[700] in json.loads(f"[{shown.rstrip(',')}]")


def test_a_match_beside_a_word_too_long_to_show_is_still_shown():
    assert "Skerry chart" in ask(f"{FILLER}Skerry chart {'A' * 9000} {FILLER}", "skerry")


def test_a_match_inside_such_a_word_gives_its_offset():
    said = ask(f"{FILLER}https://a.test/{'a,' * 4000}skerry {FILLER}", "skerry")
    assert f"[start={len(FILLER)}]\n[The match is in a word too long" in said


def test_a_line_of_links_is_cut_between_them():
    links = [f"[Ch. {n} {'Skerry' if n == 300 else 'Isle'}](https://a.test/{n})" for n in range(600)]
    [(_, _, shown)] = runs(ask(" ".join(links), "skerry"))
    assert links[300] in shown
    assert re.fullmatch(r"(\[.*?\) ?)+", shown)


def test_a_small_answer_still_has_the_match():
    assert "two pounds" in ask(f"## Pets\n\n{FILLER}{PROSE}{DOGS} {PROSE}\n\n{FILLER}", "pounds", 80)


FOOTER = "Home\nFerry news\nTelephone\n01632 960 123\nOpen from nine to five on weekdays, and until noon on Saturdays"


def test_what_the_main_content_lacks_is_sought_outside_it():
    inside, outside = ask(FILLER, "ferry telephone", rest=FOOTER).split("[Outside the main content")
    assert "north quay" in inside
    assert outside.splitlines()[1:] == ["Telephone 01632 960 123"]
    assert ask(FILLER, "Saturday", rest=FOOTER).startswith("[Outside the main content")
    assert "Outside" not in ask(FILLER, "ferry", rest=FOOTER)


def test_a_short_page_points_to_a_line_that_it_left_out():
    assert elsewhere(PROSE, FOOTER, "open on Saturday?") == FOOTER.splitlines()[-1]
    assert elsewhere(PROSE, FOOTER, "ferry") is None
    assert elsewhere(PROSE, FOOTER, "zeppelin") is None
    line = elsewhere(PROSE, f"{'Small print. ' * 200}{DOGS} {'More print. ' * 200}", "dogs")
    assert DOGS in line
    assert len(line) <= 500


def test_a_cancelled_job_stops():
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(FetchError):
        answer(FILLER, [], "", "ferry", 1000, Deadline(60, cancelled))


def test_a_parsers_wrong_offsets_do_no_harm():
    outline = [(2, "B", 900), (2, "A", 20), (2, "Past the end", 10**9)]
    assert answer(FILLER + DOGS, outline, "", "dogs", 900, Deadline(60)).count(DOGS) == 1


FRAGMENTS = [
    *(" ", "\n", "\n\n", ". ", ",", '"', "'", "(", ")", "[", "]", "。", "宠物船票", "dog", "x" * 70, "船" * 70),
    *("https://a.test/b,c;d", "https:\\/\\/a.test\\/e", "[a dog. B](/f,g)", "](/h", '<a href="/i. J,k">', " src=/l,m"),
    *("\n```\n", "\n| a | dog |\n| - | - |\n", " | ", "\n## See https://a.test/" + "n," * 40 + "\n"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=30, max_size=120), st.integers(1, 900), st.booleans())
def test_an_answer_fits_and_shows_no_url_that_the_page_has_not(fragments, size, is_outside):
    text = "".join(fragments)
    query = "dog 宠物 https://made-up.test/"
    said = ask("", query, size, rest=text) if is_outside else ask(text, query, size)
    assert set(_references(said or "")) <= set(_references(f" {text}\n"))
    assert "made-up" not in (said or "")
