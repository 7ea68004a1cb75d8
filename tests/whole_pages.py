"""Whole pages for the quality floor: kinds of content, each set in the markup of several kinds of site.

All of it is model-written, and none is in the classifier's training data.
"""
# Markup and sentences read better unbroken.
# ruff: noqa: E501

from collections.abc import Callable

SENTENCES = [
    "A late frost on the ninth of May killed most of the blossom in the valley's orchards, and growers expect a thin crop.",
    "The cold air pooled along the river, where the oldest trees stand, and stayed there until well after sunrise.",
    "Those who had wind machines ran them all night, but there was no warmer layer overhead for the blades to draw down.",
    "Pears came through better than apples, because they had flowered a fortnight earlier and had already set fruit.",
    "The cooperative has asked its bank for a year's grace on the loan that paid for the new cold store at Millbrook.",
    "Cider makers, who take what the shops will not, say that they have enough in their tanks to last until next autumn.",
    "Insurance covers hail but not frost, and only two of the forty members had bought the separate policy on offer.",
    "Nurserymen advise planting varieties that flower late, though a young tree takes five years to bear a useful crop.",
    "The county will send an inspector to each farm in June, to count the fruitlets that are left on a sample of trees.",
    "Some growers have begun to graze sheep under the branches, which keeps the grass short and brings in a little rent.",
    "Water sprayed over the buds can save them, since it gives off heat as it freezes, but few wells here are deep enough.",
    "Prices at the wholesale market have already risen by a fifth, and buyers are looking abroad to fill the gap.",
]
HEADLINES = [
    *("Seal pup found asleep in a skip", "New bakery opens on Station Street", "Council votes on parking fees"),
    *("School choir wins county prize", "Storm closes the coast road again", "Library extends its winter hours"),
]
SECTIONS = ["Home", "News", "Sport", "Weather", "Letters", "Events", "Jobs", "Shop", "Archive", "About us", "Contact"]
NAMES = [
    "Bow",
    "Pole",
    "Folding",
    "Curved",
    "Grafting",
    "Ratchet",
    "Bypass",
    "Anvil",
    "Hedge",
    "Lopping",
    "Twig",
    "Limb",
]


def _p(*numbers: int) -> str:
    return "".join(f"<p>{SENTENCES[n]}</p>" for n in numbers)


def _each(template: str, values) -> str:
    return "".join(template.format(value, n=n) for n, value in enumerate(values, 1))


def _answer(n: int, body: str, more: str = "") -> str:
    return (
        f'<div class="answer"><div class="answer-body">{body}</div><div class="byline">'
        f'<div class="user-name"><a href="/users/{n}">grower{n}</a></div><div>answered 2024-05-1{n}</div></div>{more}</div>'
    )


_ARTICLE = '<meta property="og:type" content="article">'
_REMARK = '<ul class="comments"><li class="comment">{}</li></ul>'
# Each kind's head and body. Every line of text in a body is content.
CONTENTS = {
    "news": (
        _ARTICLE,
        '<article><header><h1>Frost takes the blossom</h1><p class="x7f">Forty growers have lost most of a year\'s income '
        f'in one night, and few were insured.</p></header><div class="story">{_p(0, 1, 2, 3)}<p>The cooperative has issued '
        'two papers:</p><ul><li><a href="/losses">An estimate of the losses, farm by farm</a></li><li><a href="/loan">'
        f'Its letter to the bank about the loan</a></li></ul>{_p(4, 5, 6)}</div><div class="note"><p>Correction: an '
        "earlier version of this story gave the wrong date for the frost, which came on a Thursday.</p></div></article>",
    ),
    "paper": (
        _ARTICLE,
        f'<article><h1>Frost in valley orchards</h1><section class="abstract"><h2>Abstract</h2>{_p(0)}</section>'
        f'<div class="sections"><section><h2>Method</h2>{_p(1, 2, 3)}</section><section id="related-work"><h2>Earlier '
        f"studies</h2>{_p(4)}</section><section><h2>Results</h2>{_p(5, 6, 7)}<figure><figcaption>Figure 1. Yield fell "
        f'from 90 tonnes to 41.</figcaption></figure>{_p(8)}</section></div><section class="back"><h2>Conflicts of '
        "interest</h2><p>The second author is paid by a maker of wind machines, which had no part in this study.</p>"
        "<h2>References</h2><ol><li>Cold air drainage, 1954.</li><li>Budding and frost, 1988.</li></ol></section></article>",
    ),
    "review": (
        _ARTICLE,
        '<article><h1>The Ratchet saw, tested</h1><div class="verdict"><div><h4>For</h4><ul><li>Cuts on the pull</li>'
        "<li>Weighs little</li></ul></div><div><h4>Against</h4><ul><li>Rusts in a week</li><li>Has no sheath</li></ul></div>"
        f'</div><div class="text">{_p(0, 1, 2, 3, 4)}</div><div class="advert"></div><div class="text-2">{_p(5, 6)}</div></article>',
    ),
    "recipe": (
        _ARTICLE,
        f'<article><h1>Pear tart</h1><div class="entry-content">{_p(3, 5, 9, 11)}<div class="recipe-card"><h2>Ingredients</h2>'
        "<ul><li>4 ripe pears</li><li>200 g flour</li><li>1 egg</li></ul><h2>Steps</h2><ol><li>Rub the butter in.</li>"
        "<li>Slice the pears thinly.</li><li>Bake for 35 minutes.</li></ol></div></div></article>",
    ),
    "manual": (
        "",
        f"<h1>frostctl</h1>{_p(2)}<h2>Install</h2><pre>pip install frostctl</pre><h2>Options</h2><dl><dt><code>--fan</code></dt>"
        "<dd>Start the fans.</dd><dt><code>--spray</code></dt><dd>Open the valves.</dd></dl>"
        f'<div id="FOR-SHARE"><h2>Locking</h2>{_p(10)}<pre>frostctl lock --shared</pre></div><h2>See also</h2>'
        '<ul><li><a href="/fans">fanctl(1)</a></li><li><a href="/valves">valvectl(1)</a></li></ul>',
    ),
    "question": (
        "",
        f'<h1>How do I save blossom from frost?</h1><div class="answers">{_answer(1, _p(0, 1), _REMARK.format("How cold did it get?"))}'
        f"{_answer(2, _p(10, 2), '<div>Accepted answer</div>' + _REMARK.format('This fails below minus six degrees.'))}"
        f"{_answer(3, '<p>Light candles.</p>')}{_answer(4, _p(7), _REMARK.format('Court Pendu Plat is the latest of all.'))}</div>",
    ),
    "forum": (
        "",
        "<h1>Anyone else hit on the ninth?</h1><div>"
        + _each(
            '<div class="message"><div class="poster">pippin{n}</div><div class="when">May {n}, 2024</div>'
            '<div class="body">{}</div></div>',
            [SENTENCES[0], "Same here, sadly.", SENTENCES[6], "Thanks, all.", SENTENCES[9]],
        )
        + "</div>",
    ),
    "product": (
        '<meta property="og:type" content="product">',
        '<div class="product"><div class="summary"><h1>Orchard wind machine</h1><div class="was"><s>£9,400</s></div>'
        f'<div class="now">£8,750</div><div class="stock">Only 2 left</div></div><div class="description">{_p(2, 1)}</div>'
        "<table><tr><th>Height</th><td>10 m</td></tr><tr><th>Covers</th><td>4 hectares</td></tr></table></div>",
    ),
    "collection": (
        "",
        '<h1>Pruning saws</h1><ul class="grid">'
        + _each('<li class="tile"><div><a href="/saw/{n}">{} saw</a></div><div>£{n}.50</div></li>', NAMES)
        + "</ul>",
    ),
}

_MENU = _each('<li><a href="/s/{n}">{}</a></li>', SECTIONS)
_POPULAR = _each('<li><a href="/news/{n}">{}</a></li>', HEADLINES)
_CONSENT = "We and our partners use cookies to measure our audience and to show you advertisements that suit you."
_LEGAL = "© 2024 Valley Media Ltd. All rights reserved. Registered in England and Wales, company number 000000."
SITES: dict[str, Callable[[str], str]] = {
    "landmarks": lambda body: (
        f'<header><a href="/">Valley</a><nav><ul>{_MENU}</ul></nav></header><main>{body}</main><aside><h3>Most read</h3>'
        f'<ul>{_POPULAR}</ul></aside><footer><p>{_LEGAL}</p></footer><div role="dialog"><p>{_CONSENT}</p></div>'
    ),
    "named divs": lambda body: (
        f'<div id="header"><ul class="menu">{_MENU}</ul></div><div id="container"><div id="content">{body}</div>'
        f'<div id="sidebar"><div class="widget"><h3>Most read</h3><ul>{_POPULAR}</ul></div></div></div>'
        f'<div id="footer"><p>{_LEGAL}</p></div><div class="cookie-banner"><p>{_CONSENT}</p><button>Accept</button></div>'
    ),
    "utility classes": lambda body: (
        f'<div class="flex h-16"><ul class="flex gap-4">{_MENU}</ul></div><div class="mx-auto grid"><div class="col-span-2">'
        f'{body}</div><div class="w-64"><div class="font-bold">Most read</div><ul class="text-sm">{_POPULAR}</ul></div></div>'
        f'<div class="mt-8 text-xs"><ul class="flex">{_MENU}</ul><div>{_LEGAL}</div></div>'
    ),
    "a table": lambda body: (
        f'<table width="100%"><tr><td width="150"><ul>{_MENU}</ul></td><td>{body}</td><td><b>Most read</b><ul>{_POPULAR}</ul>'
        f'</td></tr></table><center><font size="1">{_LEGAL}</font></center>'
    ),
}
