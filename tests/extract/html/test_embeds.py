import pytest

from fetchward_worker.extract import extract


def text_with(attributes):
    page = f'<style>#a{{display:none}}</style><p>Text</p><embed {attributes} src="/x.pdf"><p>More</p>'
    return extract(page.encode(), "text/html", "https://example.com/", raw=True).text


def test_an_embed_is_a_link():
    assert text_with('class="wide"') == "Text\n\n[embedded content](https://example.com/x.pdf)\n\nMore"


@pytest.mark.parametrize("attributes", ["hidden", 'style="display:\nnone"', 'class="d-none"', "id=a", 'class="\x01"'])
def test_a_hidden_embed_gives_no_link_and_hides_nothing_after_it(attributes):
    assert text_with(attributes) == "Text\n\nMore"
