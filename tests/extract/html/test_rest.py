import pytest

from fetchward_worker.conversion import MAX_REST
from reader import PROSE, paragraphs, read, site

ARTICLE = f"<main><h1>Pruning</h1>{paragraphs(8)}</main>"


def test_the_rest_is_what_was_left_out_a_block_a_line():
    footer = "<footer><p>Open <b>M</b>onday\n to\u200b Friday<br>from nine.</p><p>Call <a href=/c>us</a>.</p></footer>"
    hours = "<footer><table><tr><th>Day<th>Until<tr><td>Friday<td>5</table></footer>"
    page = read(site(ARTICLE) + footer + hours)
    assert page.rest.splitlines() == [
        *("Open Monday to Friday from nine.", "Call us.", "Day | Until", "Friday | 5"),
        "© Orchard. All rights reserved.",
    ]
    assert page.omitted == 0


@pytest.mark.parametrize(
    "part",
    [
        "<footer><p>Seen.</p><p hidden>Unseen.</p><script>Unseen()</script></footer>",
        "<footer>Seen.</footer><div hidden><footer>Unseen.</footer></div>",
        '<footer>Seen.</footer><div role="dialog" style="display: none">Unseen.</div>',
        '<nav><style>.x {display: none}</style></nav><footer>Seen.<p class="x">Unseen.</p></footer>',
    ],
)
def test_hidden_text_is_never_in_the_rest(part):
    rest = read(site(ARTICLE) + part).rest
    assert "Seen." in rest
    assert "Unseen" not in rest


def test_much_prose_that_is_left_out_is_counted():
    lines = [f"Term {n}. {PROSE}".strip() for n in range(20)]
    page = read(f"{ARTICLE}<footer><p>{'<p>'.join(lines)}<p>Short.</footer>")
    assert page.omitted == sum(map(len, lines))


def test_the_rest_is_bounded():
    assert len(read(f"{ARTICLE}<footer>{PROSE * 3000}</footer>").rest) == MAX_REST


def test_raw_leaves_nothing_out():
    page = read(f"{ARTICLE}<footer>{PROSE * 30}</footer>", raw=True)
    assert (page.rest, page.omitted) == ("", 0)
