"""The outline and the anchors of Markdown."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fetchward_worker.conversion import MAX_ANCHORS, MAX_HEADINGS, Extraction
from fetchward_worker.extract import extract
from fetchward_worker.extract.outline import with_outline


def read(text, **fields):
    """As the worker gets it, which refuses a reply that breaks a cap."""
    found = with_outline(Extraction(text, "plain", **fields))
    return msgspec.convert(msgspec.to_builtins(found), Extraction)


def titles(text):
    return [title for _, title, _ in read(text).outline]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_both_kinds_of_heading_have_a_level_and_an_offset(newline):
    text = "Ferries\n=======\n\nThey sail.\n\n### Fares ###\nOn two\nlines\n---\n".replace("\n", newline)
    assert read(text).outline == [
        (1, "Ferries", 0),
        (3, "Fares", text.index("### F")),
        (2, "On two lines", text.index("On two")),
    ]


@pytest.mark.parametrize(
    "before",
    [
        "---\ntitle: x\n# comment\n---",
        "+++\n# comment\n+++",
        "```sh\n# comment\n```",
        "````\n```\n# comment\n````",
        "~~~\n```\n# comment\n~~~",
        "- ```\n  # comment\n  ```",
        "```\n    ```\n# comment\n```",
        "```code``` in a line",
        "<!--\n# old\n-->",
        "<pre>\n# comment\n</pre>",
        "    # comment",
        "#hashtag",
        "- item\n---",
        "| a |\n---",
        "Text\n\n---",
    ],
)
def test_what_only_looks_like_a_heading_is_none(before):
    assert titles(f"{before}\n\n# Real") == ["Real"]


@pytest.mark.parametrize(
    ("written", "title", "slug"),
    [
        ("What's new in C#?", "What's new in C#?", "whats-new-in-c"),
        ("`__init__(*args)` & **`more`**", "__init__(*args) & more", "__init__args--more"),
        ("[![CI](a.svg)](https://a.test/x_(y)) _run_ max_size", "CI run max_size", "ci-run-max_size"),
        (r"1\. <b>a</b> &lt; 2 * 3 * Vec<T>", "1. a < 2 * 3 * Vec<T>", "1-a--2--3--vect"),
        ("हिन्दी\u200b Ü\x00", "हिन्दी Ü", "हिन्दी-ü"),
        ("Fares {#prices}", "Fares", "prices"),
        ('Fares <a name="old"></a>', "Fares", "fares"),
    ],
)
def test_a_title_is_plain_and_has_githubs_slug(written, title, slug):
    found = read(f"Top\n\n## {written}\n")
    assert found.outline == [(2, title, 5)]
    assert found.anchors[slug] == 5


def test_repeats_are_numbered_and_given_anchors_stay():
    found = read('# A\n# A\n# A-1\n# A\n# B\n<a id="c"></a>', anchors={"b": 1})
    assert found.anchors == {"a": 0, "a-1": 4, "a-1-1": 8, "a-2": 14, "b": 1, "c": 22}


def test_a_long_title_is_cut_between_words():
    [title] = titles(f"# See https://a.test/{'x' * 300}")
    assert title.rstrip(" …") == "See"


def test_too_many_headings_lose_the_deepest_level():
    assert {level for level, _, _ in read("# A\n## B\n### C\n" * 400).outline} == {1, 2}


def test_one_crowded_level_still_covers_the_whole_text():
    found = read("# Changes\n" + "## Release\n" * (MAX_ANCHORS + 5))
    assert MAX_HEADINGS / 2 < len(found.outline) <= MAX_HEADINGS
    assert found.outline[-1][2] > 0.99 * len(found.text)


BLOCKS = ["# a", "## b #", "c", "===", "---", "***", "", "```", "~~~", "````", "    d", "<!--", "-->", "> e"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(BLOCKS), max_size=12))
def test_headings_are_where_a_commonmark_parser_finds_them(lines):
    text = "\n".join(["", *lines])
    expected = [(int(each.tag[1]), each.map[0]) for each in MarkdownIt().parse(text) if each.type == "heading_open"]
    assert [(level, text.count("\n", 0, start)) for level, _, start in read(text).outline] == expected


@pytest.mark.parametrize(
    ("content_type", "url", "has_outline"),
    [
        ("text/markdown; charset=utf-8", "https://a.test/", True),
        ("text/plain", "https://a.test/README.MD?raw=1", True),
        ("text/plain", "https://a.test/llms.txt", True),
        ("text/plain", "https://a.test/setup.py?from=/a.md", False),
        ("text/plain", "https://gov.md", False),
    ],
)
def test_flat_text_has_an_outline_only_if_it_is_markdown(content_type, url, has_outline):
    assert bool(extract(b"# Title\n", content_type, url).outline) == has_outline
