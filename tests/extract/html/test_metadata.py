import pytest

from reader import read


def test_a_title_is_one_short_line():
    assert read("<svg><title>icon</title></svg><title> a\n\u202eb </title>").title == "a b"
    assert len(read(f"<title>{'a' * 999}</title>").title) == 300
    assert read("a").title is None


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0; url=/a", "https://orchard.example/a"),
        (" 1.5 , URL = '/a'b", "https://orchard.example/a"),
        ("0 /a", "https://orchard.example/a"),
        ("0;url=file:///a", "file:///a"),
        ("2; url=/a", None),
        ("0", None),
        ("0; url=pruning.html#top", None),
        ("-1; url=/a", None),
        ("9" * 5000 + "; url=/a", None),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("format", ["markdown", "html"])
def test_a_prompt_refresh_is_reported(content, target, format):
    assert read(f'<meta http-equiv="REFRESH" content="{content}">', format=format).refresh == target


def test_a_refresh_honours_the_base():
    assert read('<base href="/v2/"><meta http-equiv=refresh content=0;a>').refresh == "https://orchard.example/v2/a"


@pytest.mark.parametrize("place", ["<noscript>{}</noscript>", "<template>{}</template>", "<!--{}-->"])
def test_a_refresh_that_a_browser_ignores_is_ignored(place):
    assert read(place.format('<meta http-equiv="refresh" content="0; url=/a">') + "<p>Pears. " * 60).refresh is None
