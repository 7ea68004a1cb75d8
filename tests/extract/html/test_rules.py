"""Each rule apart from the classifier, so that new weights cannot hide the loss of one."""

import pytest

from fetchward_worker.extract.html.locate import rules
from fetchward_worker.extract.html.locate.boxes import lay_out
from fetchward_worker.extract.html.locate.features import PageFeatures
from fetchward_worker.extract.html.metadata import read_metadata
from fetchward_worker.extract.html.tree import parse
from reader import PROSE, URL

CHANCES = {"Sure": 0.95, "Likely": 0.75, "Maybe": 0.25}  # By a word in the block. Any other has next to none.
P = f"<p>Sure. {PROSE}</p>"
MENU = '<div class="menu">' + '<div><a href="/">Home</a></div>' * 25 + "</div>"
ARTICLE = '<meta property="og:type" content="article">'
PRODUCT = '<meta property="og:type" content="product">'
HEADLINE = "You will not believe what this pear did next"


def story(inside="", before="", after=""):
    return (
        f'{ARTICLE}{MENU}<article><h1>Frost</h1>{before}<div class="body">{P * 3}{inside}{P * 3}</div>{after}</article>'
    )


def post(text, name="grower", more=""):
    text = text.replace("p>", "div>")  # As most forums write it.
    return f'<div class="post"><div class="author">{name}</div><div class="text">{text}</div>{more}</div>'


def talk(reply):
    return f"{MENU}<h1>Canker?</h1><div>{post(P * 2)}{reply}{post(P)}</div>"


def cards(count, text):
    return "<div>" + f'<div class="card">{text}</div>' * count + "</div>"


COMMENTS = '<ul class="comments"><li class="comment"><div class="comment-text-and-form">{}</div></li></ul>'
# For each rule, pages in which it alone decides on the blocks that say "target".
CASES = {
    "between": [
        f'{MENU}<div>{P}<div><a href="/a">target</a></div>{P}</div>',
        f"{MENU}<div><section>{P * 2}</section><div><div>target</div></div><section>{P * 2}</section></div>",
        f'{MENU}<div>{P}<div id="FOR-SHARE"><h2>Locking</h2><p>target {PROSE}</p></div>{P}</div>',
        f'{MENU}<div>{P}<div class="sharing"><h2>Rootstocks</h2><p>target {PROSE}</p></div>{P}</div>',
    ],
    "frame": [
        f"{MENU}<div>{P * 2}</div><aside><p>Likely target</p></aside>",
        f'{MENU}<div>{P * 2}</div><div class="cookie-bar"><p>Likely target {PROSE}</p></div>',
    ],
    "small_page": [f"<div>{P}</div><div>target</div>"],
    "thread": [
        talk(post("target")),
        talk(post(P, name="target")),
        talk(post(P, more="<div>target, 3 May 2024</div>")),
        talk(post(P, more="<div>Accepted target</div>")),
        talk(post(P, more=COMMENTS.format("target"))),
        talk(post(P) + '<div class="review"><div>target</div></div>'),
    ],
    "records": [
        MENU + cards(2, f"<h3>target</h3><div>Tools</div>{P}"),
        MENU + cards(2, f"{P}<div>target £5</div>") * 2,
    ],
    "look_alikes": [MENU + '<div class="row">target</div>' + '<div class="row">Sure</div>' * 9],
    "own_parts": [
        story(before=f"<header><p>target {PROSE}</p></header>"),
        story(before="<div><div><ul><li>target</li><li>target</li></ul></div></div>"),
        story(before="<p>A short target.</p>"),
        story(before='<h2 class="dek">Frost has hit the target early.</h2><div><a href="/ann">Ann</a></div>'),
        story(before='<div class="hero-banner">Frost has hit the target early.</div>'),
        story(after='<div class="step"><div>target</div><div>target</div></div>' * 3),
        story(after='<div class="elementor-widget"><ul><li>target</li></ul></div>'),
        story(before="<aside><ul><li>target</li></ul></aside>"),
        story(before="<div>" + "<div><div>target</div><div>target</div></div>" * 2 + "</div>"),
        story(after='<footer class="article-footer"><p>Amended: the target.</p></footer>'),
        story(after=f'<div><ol><li><a href="https://b.example/">target {HEADLINE}</a></li></ol></div>'),
        story(after=f"<div><p>Correction: target {PROSE}</p></div>"),
    ],
    "around_a_story": [
        story(after="<div>Likely target</div>"),
        story(after=f'<div><h3><a href="https://b.example/">{HEADLINE}</a></h3><p>Likely target {PROSE}</p></div>'),
    ],
    "teasers": [story(f'<p><a href="/other">Sure target {HEADLINE}</a></p>')],
    "photo_captions": [
        story("<figure><figcaption>target: an orchard in May 2019</figcaption></figure>"),
        story("<figure><figcaption>target: 20 pickers in a file photo</figcaption></figure>"),
    ],
    "customer_reviews": [
        f'{PRODUCT}{MENU}<h1>Saw</h1><p>Sure</p><div class="reviews"><p>Maybe target {PROSE * 9}</p></div>'
    ],
    "stray_links": [f'<ul>{"<li><a href=/>Home</a>" * 25}<li><a href="/a">Likely target</a></ul><div>{P}</div>'],
    "catalogue": [
        f"{MENU}<h1>Saws</h1>{P}" + cards(9, '<div><a href="/s">target</a></div><div>New</div><div>£5 target</div>')
    ],
    "introduced": [
        f"{MENU}<div>{P}<p>Sure, there are two:</p><ul><li><a href=/1>target</a><li><a href=/2>target</a></ul>",
        story(f'<p>Sure, it is listed below.</p><p><a href="/1">target {HEADLINE}</a><br><a href="/2">Two</a></p>'),
        story(after='<div><h2>Quellen</h2><ul><li><a href="/1">target</a><li><a href="/2">target</a></ul></div>'),
        story(after='<details><summary>2 sources</summary><ul><li><a href="/1">target</a></ul></details>'),
        story(after='<div><h2>Sources</h2><ul><li><a href="/1">target</a><li><a href="/2">target</a></ul></div>'),
    ],
    "whole_lists": [
        f"{MENU}<div>{P}</div><ol><li>Sure<li>target<li>Sure<li>target</ol>",
        f"{MENU}<div>{P * 2}<ul><li>target<li>target</ul></div>",
        f'{MENU}<div>{P * 2}</div><div class="ingredients"><div>target</div><div>target</div></div>',
    ],
    "manual": [f'<meta name="generator" content="Sphinx">{MENU}<main>{P}<div><a href="/a">target</a></div></main>'],
    "code_and_data": [
        f"{MENU}<div>{P}</div><pre>Maybe target</pre>",
        f"{MENU}<div>{P}</div><table><tr><th>Maybe<th>target<tr><td>1<td>2</table>",
        f'{MENU}<div><pre>Sure</pre><div class="comments">target</div><pre>Sure</pre></div>',
    ],
    "title": [f"<h1>target</h1>{MENU}<div>{P}</div>"],
    "price": [
        *(f"{MENU}<h1>Saw</h1><div>target {price}</div><div>{P}</div>" for price in ("90 Kč", "SEK 90", "90 ₽")),
        f"{MENU}<h1>Saw</h1><div>target £9</div><div>target £5</div><div>target in stock</div><div>{P}</div>",
        f'{PRODUCT}<div class="price">target £5</div><h1>Saw</h1>{MENU}<div>{P}</div>',
    ],
    "attributions": [f"{MENU}<blockquote><div>target said:</div>{P}</blockquote>"],
    "specifications": [
        f'{PRODUCT}{MENU}<h1>Saw</h1>{P}<div class="tech-specs"><div>target</div><div>target</div></div>'
    ],
    "second_description": [
        f"{PRODUCT}{MENU}<h1>Saw</h1><div>{P}<p>Sure</p></div>" + P.replace("<p>", '<p title="target">'),
    ],
    "twins": [f'{MENU}<div><p class="phone">Sure. {PROSE}</p><p class="desk" title="target">Sure. {PROSE}</p></div>'],
    "headings": [f"{MENU}<h2>target</h2><div>{P}</div>"],
}


def targets_kept(page):
    root = parse(page.encode())
    features = PageFeatures(lay_out(root), read_metadata(root, URL))
    chances = [next((p for word, p in CHANCES.items() if word in block.text), 0.02) for block in features.blocks]
    kept = rules.choose(features, chances)
    names = [block.text + block.element.get("title", "") for block in features.blocks]
    return {keep for name, keep in zip(names, kept, strict=True) if "target" in name}


@pytest.mark.parametrize(
    ("rule", "keep", "page"),
    [
        pytest.param(rule, keep, page, id=f"{rule.__name__}-{n}")
        for rule, keep in rules.RULES
        for n, page in enumerate(CASES[rule.__name__])
    ],
)
def test_a_rule_decides_what_no_other_does(rule, keep, page, monkeypatch):
    assert targets_kept(page) == {keep}
    without = {rule, rules.records, rules.own_parts} if rule is rules.thread else {rule}  # They stand in for it.
    monkeypatch.setattr(rules, "RULES", [each for each in rules.RULES if each[0] not in without])
    assert (not keep) in targets_kept(page)


def test_every_rule_that_has_cases_is_in_force():
    assert set(CASES) == {rule.__name__ for rule, _ in rules.RULES}


@pytest.mark.parametrize(
    "page",
    [
        story("<figure><figcaption>Figure 2. The target</figcaption></figure>"),
        story("<figure><figcaption>The target fell by 40% in a year</figcaption></figure>"),
        story(f'<p><a href="https://b.example/">target {HEADLINE}</a></p>'),
        story("<figure><figcaption>The target was 410 tonnes</figcaption></figure>"),
        story("<figure><figcaption>Рис. 1. The target</figcaption></figure>"),
        story("<figure><figcaption>The target, 2019-2025</figcaption></figure>"),
        story("<figure><figcaption>The target (blue) and the yield (red)</figcaption></figure>"),
        story("<figure><blockquote>Sure</blockquote><figcaption>The target</figcaption></figure>"),
        story(f"<p>Sure. Getty Images sued the target. {PROSE}</p>"),
        story(f'<p class="verse">Sure target {PROSE}</p>' * 2),
        story(f'<p>Sure, it wrote this.</p><ul><li><a href="/1">target {HEADLINE}</a></li></ul>'),
        story("<p>Sure, it wrote:</p>" + f'<p><a href="/1">target {HEADLINE}</a></p>' * 2),
        story(f'<p><a href="/report.pdf">target {HEADLINE}</a></p>'),
        story(after=f'<div class="part-2"><p>Likely target {PROSE}</p></div>'),
    ],
)
def test_a_story_keeps_its_charts_its_sources_and_its_second_part(page):
    assert targets_kept(page) == {True}


@pytest.mark.parametrize(
    "page",
    [
        story('<div class="newsletter"><h3>target</h3><p>target</p><button>Join</button></div>'),
        story(f'<p>Read more:</p><ul><li><a href="/1">target {HEADLINE}</a></li></ul>'),
        story(f'<div class="swiper"><div>target {HEADLINE}</div></div>'),
        story(after=f'<div class="author-bio"><p>target {PROSE}</p></div>'),
        talk(post(P, more=f'<div class="signature">target {PROSE}</div>')),
        f"{PRODUCT}{MENU}<h1>Saw</h1><div>£9</div>{P}" + cards(9, '<div><a href="/s">target</a></div><div>£5</div>'),
    ],
)
def test_clutter_is_not_given_back(page):
    assert targets_kept(page) == {False}
