import pytest

from fetchward_policy import FetchError, Reason
from fetchward_worker.extract import extract
from reader import PROSE, TYPE, URL, paragraphs, read

IMPERVA = '<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'
WALLS = {
    "Imperva's refusal": '<iframe src="/_Incapsula_Resource?a=1">Request unsuccessful.</iframe>',
    "Imperva's challenge": f'<head><meta name="robots" content="noindex">{IMPERVA}<body></body>',
    "Anubis": f'<script id="anubis_challenge" type="application/json">{{}}</script><h1>Hold on</h1><p>{PROSE * 9}',
    "Cloudflare": "<h1>orchard.example</h1><p>Un momento.</p><script>window._cf_chl_opt = {}</script>",
    "a title alone": "<title>Just a moment…</title><p>Checking your browser.",
    "DataDome": '<p>Please enable JS.</p><script src="https://ct.captcha-delivery.com/c.js"></script>',
}


@pytest.mark.parametrize("options", [{}, {"raw": True}, {"format": "html"}, {"format": "text"}])
@pytest.mark.parametrize("name", WALLS)
def test_a_bot_wall_is_an_error(name, options):
    with pytest.raises(FetchError) as caught:
        extract(WALLS[name].encode(), TYPE, URL, **options)
    assert caught.value.reason is Reason.BOT_WALL


@pytest.mark.parametrize(
    "page",
    [
        f"<p>Open today.</p>{IMPERVA}",
        f'<title>Open today.</title><div id="root"></div>{IMPERVA}',
        '<p>Open today.</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
        "<p>Open today.</p><pre>&lt;script&gt;window._cf_chl_opt&lt;/script&gt;</pre>",
        f"<title>Just a moment...</title><p>Open today.</p>{paragraphs(3)}",
        f'<p>Open today.</p>{paragraphs(12)}<div id="px-captcha"></div>',
    ],
)
def test_a_page_from_behind_a_wall_or_about_one_passes(page):
    assert "Open today." in read(page, raw=True).text


def test_the_source_of_a_page_that_is_too_complex_can_still_be_had():
    page = "<title>Deep</title>" + "<div>" * 3000
    assert read(page, format="html").text == page
