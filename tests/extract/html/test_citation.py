"""The author, the dates and the next page that a page declares."""

import json

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fetchward_worker.extract import Extraction, extract
from reader import PROSE, TYPE, URL, read

DAY, OTHER = "2026-03-02", "2019-07-08"
CANONICAL = f'<link rel="canonical" href="{URL}">'
SITE = '<meta property="og:site_name" content="The Orchard">'


def ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def post(**properties):
    return {"@type": "BlogPosting", **properties}


def story(byline="", after=""):
    return f"<article><h1>Pruning</h1>{byline}<p>{PROSE * 3}</p></article>{after}"


def cited(page):
    found = read(page)
    return found.author, found.published, found.modified


@pytest.mark.parametrize(
    "page",
    [
        ld(post(author={"name": "Ann Quay"}, datePublished=OTHER, dateModified=DAY)),
        ld(
            {
                "@graph": [
                    post(author=[{"@id": "#a"}], datePublished=OTHER, dateModified=DAY),
                    {"@id": "#a", "name": "Ann Quay"},
                ]
            }
        ),
        ld([{"@type": "QAPage", "mainEntity": post(author="Ann&#32;Quay", datePublished=OTHER, dateModified=DAY)}]),
        f"""<meta name="Author" content="By Ann Quay"><meta property="article:published_time" content="{OTHER}">
        <meta property="article:modified_time" content="{DAY}"><script type="application/ld+json">{{"broken</script>""",
        story(f"""<p itemprop="author" itemscope><b itemprop="name">Ann Quay</b> grows plums.</p>
        <meta itemprop="datePublished" content="{OTHER}"><span itemprop="dateModified">2 March 2026</span>"""),
        story(f"""<p><a rel="author" href="/ann">Ann Quay</a></p><p><time datetime="{OTHER}">Monday</time></p>
        <p>Updated <time datetime="{DAY}">today</time></p>"""),
    ],
)
def test_each_kind_of_markup_is_read(page):
    assert cited(page) == ("Ann Quay", OTHER, DAY)


@pytest.mark.parametrize("after", [" <ann@a.test>", ", (https://a.test/ann)", "\n\nurl: https://a.test/"])
def test_an_address_after_a_name_is_dropped(after):
    assert read(ld(post(author=f"Ann Quay{after}"))).author == "Ann Quay"


def test_several_authors_are_listed():
    metas = "".join(f'<meta name="citation_author" content="Quay, A{n}">' for n in range(99))
    assert read(metas).author.startswith("Quay, A0; Quay, A1; ")
    assert read(metas).author.endswith(" et al.")


BYLINE = f'<a rel="author" href="/bo">Bo</a> Posted <time datetime="{OTHER}">then</time>'


@pytest.mark.parametrize(
    "page",
    [
        story(f'<div class="comment">{BYLINE}</div>'),
        story(after=f"<aside>{BYLINE}</aside>"),
        story(after=f"<article>{BYLINE}</article>"),
        story(after=f'<div><h3><a href="/plums">Plums</a></h3>{BYLINE}</div>'),
        story(BYLINE) + story(BYLINE.replace(OTHER, DAY)),
        story(f'<p>The fair opens on <time datetime="{DAY}">Monday</time>.</p>'),
        story(f'<p itemscope itemtype="https://schema.org/Review"><b itemprop="datePublished">{DAY}</b></p>'),
        ld(post(comment={"@type": "Comment", "author": "Bo", "datePublished": DAY})),
        ld({"@type": "Product", "review": {"@type": "Review", "author": "Bo", "datePublished": DAY}}),
        ld([post(headline=name, author="Bo", datePublished=DAY) for name in ("Plums", "Pears")]),
        CANONICAL + ld(post(url="https://orchard.example/plums", author="Bo", datePublished=DAY)),
        '<meta property="article:author" content="https://social.example/bo">',
        '<meta name="author" content="orchard.example">',
        SITE + '<meta name="author" content="Orchard">',
        '<meta name="author" content="{{ author }}"><meta name="date" content="03/04/2026">',
    ],
)
def test_nothing_is_given_rather_than_a_guess(page):
    assert cited(page) == (None, None, None)


def test_the_page_is_told_from_its_teasers():
    teaser = post(headline="Plums", url="/plums", datePublished=OTHER)
    assert read(CANONICAL + ld([teaser, post(headline="Pruning", url=URL, datePublished=DAY)])).published == DAY


def test_a_sites_name_stands_only_where_the_article_is_signed_with_it_alone():
    signed = SITE + ld(post(author={"@type": "Organization", "name": "The Orchard"}))
    assert read(signed).author == "The Orchard"
    assert read(signed + '<meta name="author" content="Ann Quay">').author == "Ann Quay"


@pytest.mark.parametrize(
    ("page", "target"),
    [
        ('<link rel="next" href="?page=2">', "/guide/pruning.html?page=2"),
        ('<base href="/v2/"><a rel="nofollow NEXT" href="grafting">Grafting</a>', "/v2/grafting"),
        (ld(post()) + '<link rel="next" href="pruning/2/">', "/guide/pruning/2/"),
        (ld(post()) + '<link rel="next" href="/plums">', None),
        (
            '<link rel="next" href="/plums"><nav class="post-navigation"><a rel="next" href="/plums">Plums</a></nav>',
            None,
        ),
        ('<a rel="next" href="/plums">Next article</a>', None),
        ('<a rel="next" href="javascript:more()">More</a><a rel="next" href="#two">More</a>', None),
    ],
)
def test_the_next_page_is_not_the_next_article(page, target):
    assert read(page).next_page == (target and f"https://orchard.example{target}")


@pytest.mark.parametrize("script", ["[" * 100_000, '{"a": ' + "9" * 9000 + "}", "null", ""], ids=len)
def test_hostile_json_ld_costs_the_page_nothing(script):
    assert "pruned in winter" in read(f'<script type="application/ld+json">{script}</script>{story()}').text


KEYS = st.sampled_from(["@type", "@id", "@graph", "name", "author", "datePublished", "mainEntity", "headline", "url"])
TEXTS = st.sampled_from(["Article", "WebSite", "#a", DAY, "A\ud800", "A\n\u2028\0\x85b", "a" * 2000]) | st.text(
    max_size=9
)
VALUES = st.recursive(
    TEXTS | st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
)


@settings(derandomize=True, max_examples=150, deadline=None)
@example({}, "A\ud800")
@given(st.dictionaries(KEYS, VALUES), TEXTS)
def test_whatever_json_ld_holds_the_worker_accepts_the_reply(properties, author):
    found = extract(ld(post(author=author) | properties).encode(), TYPE, URL)
    msgspec.json.decode(msgspec.json.encode(found), type=Extraction)
