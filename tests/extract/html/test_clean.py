import pytest

from reader import markdown, paragraphs, read, site

HIDING_STYLES = [
    "DISPLAY : NONE",
    "display:none!important;display:block",
    "display:/**/none",
    "displ\\61y:none",
    "content-visibility:hidden",
    "visibility:collapse",
    "opacity:0.01",
    "filter:opacity(0)",
    "font-size:1px",
    "font-size:0.01em",
    "font-size:1%",
    "font:0/0 a",
    "color:transparent",
    "-webkit-text-fill-color:transparent",
    "color:rgba(0, 0, 0, 0)",
    "color:white;background:#FFFFFF",
    "position:absolute;left:-9999px",
    "position:absolute;left:9999px",
    "text-indent:-100em",
    "height:0;overflow:hidden",
    "position:absolute;clip:rect(0,0,0,0)",
    "clip-path:inset(100%)",
    "transform:scale(0)",
    "color:white",
    "color:#fdfdfc",
    "color:#111;background:black",
    "color:hsl(0 0% 99%);background-color:snow",
    "color:rgba(0,0,0,.02)",
    "opacity:0;transform:none",
    "position:fixed;bottom:-9999px",
]
SHOWING_STYLES = [
    "display:none;display:block",
    "--display:none",
    "overflow:hidden",
    "opacity:0.5",
    "opacity:0;transform:translateY(20px)",
    "font-size:0.8em",
    "font-size:80%",
    "color:#fff;background:navy",
    "color:#ccc",
    "color:red;background:green",
    "color:#fff;background:url(a.png) #fff",
    "color:#fff;background:rgba(255,255,255,.1)",
    "color:#fff;text-shadow:0 0 2px #000",
    "color:oklch(1e999 0 0)",
    "color:transparent;background-clip:text",
    "left:-9999px",
    "height:0",
    "height:0;overflow:hidden;padding-bottom:56%",
    "font-size:1.5vmin",
    "font-size:1pc",
]
SELECTORS = [
    ".a p.c",
    "#b > p",
    "div.a.d .c",
    "h2 + p",
    ".a h2 ~ *",
    ".a > :last-child",
    ".a :nth-child(3)",
    "[data-x=y]",
    ".a p:not(.e)",
    ":is(.z, .a) p",
    ":root #b p",
    ".z, .a .c",
]
UNSEEN = {
    "prefixed framework class": '<p class="tw-hidden">secret</p>',
    "a weaker rule shows it": '<style>p.c{display:none}.c{display:block}</style><p class="c">secret</p>',
    "another rule only styles it": '<style>.c{display:none}.c{font-size:9pt}</style><p class="c">secret</p>',
    "on every screen": '<style>@media screen{.a{top:0}.c{display:none}}</style><p class="c">secret</p>',
    "close to its parent's colour": '<div style="background:#000"><p style="color:#080808"><b>secret</b></p></div>',
    "colours in a stylesheet": '<style>.b{background:#222}.b p{color:#232323}</style><div class="b"><p>secret</div>',
    "attribute": "<p hidden>secret</p>",
    "comment": "<!-- secret -->",
    "template": "<template><p>secret</p></template>",
    "noscript": "<noscript><p>secret</p></noscript>",
    "closed dialog": "<dialog>secret</dialog>",
    "fallback": "<video>secret</video><iframe>secret</iframe><canvas>secret</canvas>",
    "drawing's title": "<svg><title>secret</title></svg>",
    "attributes": '<p title="secret" aria-label="secret"></p><input value="secret">',
    "framework class": '<span class="a sr-only">secret</span>',
    "class in a stylesheet": '<style>.a{color:red}.b, .c{display: none}</style><p class="c">secret</p>',
    "tag and class in a stylesheet": '<style>p.c{visibility:hidden}</style><p class="c">secret</p>',
    "id in a stylesheet": '<style>#c{position:absolute;left:-9999px}</style><p id="c">secret</p>',
    "colour in a stylesheet": '<style>.c{color:transparent}</style><p class="c">secret</p>',
    "inherited": '<div style="font-size:0"><p style="font-size:2em"><b>secret</b><img alt="secret" src="a"></p></div>',
    "text on its parent's colour": '<div style="background:#fff"><p style="color:#fff">secret</p></div>',
    "tracking pixel": '<img width="1" alt="secret" src="a">',
    "formula": "<math hidden><mi>secret</mi></math><math><mi hidden>secret</mi></math>",
    "in code": "<pre>a<span hidden>secret</span></pre>",
    "in a cell": "<table><tr><th>a<tr><td>b<i hidden>secret</i></table>",
    "tooltip": '<button aria-controls="t"></button><div id="t" role="tooltip" hidden>secret</div>',
    "long article": f"<div hidden><h1>secret</h1>{paragraphs(1)}</div>",
    "trick in an accordion": '<div class="faq"><p style="font-size:0">secret</p><p class="sr-only">secret</p></div>',
    "clipped in a stylesheet": '<style>.c{position:absolute;clip:rect(0,0,0,0)}</style><p class="c">secret</p>',
    "tiny in a stylesheet": '<style>.c { font-size: 1px }</style><p class="c">secret</p>',
    "spaced colour in a stylesheet": '<style>.c { color: transparent }</style><p class="c">secret</p>',
    "screen-reader text beside a value": '<table><tr><th>a<tr><td><i></i>b<span class="sr-only">secret</span></table>',
}
SEEN = {
    "a compound selector that does not match": '<style>.a .b{display:none}</style><i class="a"></i><p class="b">shown',
    "shown by another of its classes": '<style>.b{display:none}.on{display:block}</style><p class="b on">shown</p>',
    "shown by its own style": '<style>.b{display:none}</style><p class="b" style="display:block">shown</p>',
    "shown on wide screens": "<style>.a p{display:none}@media(min-width:9em){.a p{display:block}}</style>"
    '<div class="a"><p>shown',
    "an open dialog": '<div class="modal show">shown</div><div class="ui modal">secret</div>',
    "shown under the pointer": "<style>.a>p{display:none}.a:hover>p{display:block}</style><div class=a><p>shown",
    "hidden until it is chosen": '<style>.b:not(.active){display:none}</style><p class="b">shown</p>',
    "hidden until it is defined": "<style>x-a,[slot]{visibility:hidden}</style><x-a slot=a>shown</x-a>",
    "selectors that are not valid": "<style>p:x,p>,[a=\x01],a|p,:not(),:is(){display:none}</style><p a=b>shown",
    "only for small screens": '<p class="md:hidden">shown</p><p>other</p>',
    "a colour of its own within white": '<div style="color:#fff">secret<p style="background:navy">shown</p></div>',
    "a whole page in white": "<style>body{color:#eee}</style><p>shown",
    "a link within white": '<p style="color:#fff">secret <a href="/">shown</a></p>',
    "white on a wide screen's colour": "<style>p{color:#fff}@media(min-width:9em){p{background:red}}</style><p>shown",
    "details": "<details><summary>a</summary>shown</details>",
    "tab": '<div role="tabpanel" hidden>shown</div>',
    "controlled section": '<button aria-controls="a"></button><div id="a" style="display:none">shown</div>',
    "accordion": '<div class="accordion-item"><div hidden>shown</div></div>',
    "found by search": '<p hidden="until-found">shown</p>',
    "hidden only from screen readers": '<p aria-hidden="true">shown</p>',
    "on wide screens": '<p class="d-none d-md-block">shown</p>',
    "hidden only in print": '<style>@media print{.a{color:red}.b{display:none}}</style><p class="b">shown</p>',
    "shown by another rule": '<style>.b{display:none}.open .b{display:block}</style><p class="b">shown</p>',
    "rule for another tag": '<style>span.b{display:none}</style><p class="b">shown</p>',
    "inherited hiding undone": '<div style="visibility:hidden"><p style="visibility:visible">shown</p></div>',
    "white on an unknown colour": '<div class="hero"><p style="color:#fff">shown</p></div>',
    "a stylesheet's inherited hiding on a container": '<style>.b{font-size:0}</style><ul class="b"><li>shown</ul>',
    "shadow root": '<x-a><template shadowrootmode="open">shown</template></x-a>',
    "after a void element": "<p><embed hidden>shown</p>",
    "after an unclosed paragraph": "<p hidden>secret<section>shown</section>",
    "streamed": '<template id="B:1"></template><div hidden id="S:1">shown</div>',
    "the rest of a sentence": '<span id="a" hidden>shown</span><button aria-controls="a"></button>',
    "after its switch": '<button aria-expanded="false">a</button><div hidden>shown</div>',
    "code group": '<div class="code-group"><div hidden><pre>shown</pre></div></div>',
}


@pytest.mark.parametrize("style", HIDING_STYLES)
def test_a_style_hides(style):
    assert markdown(f'a <span style="{style}">secret</span> b') == "a b"


@pytest.mark.parametrize("style", SHOWING_STYLES)
def test_a_lookalike_style_does_not_hide(style):
    assert markdown(f'<p style="{style}">shown</p>') == "shown"


@pytest.mark.parametrize("options", [{}, {"raw": True}, {"format": "text"}], ids=str)
@pytest.mark.parametrize("fragment", UNSEEN.values(), ids=UNSEEN)
def test_what_a_person_cannot_see_is_left_out(fragment, options):
    text = read(site(paragraphs(2) + fragment + paragraphs(2)), **options).text
    assert "Step 1" in text
    assert "secret" not in text


@pytest.mark.parametrize("fragment", SEEN.values(), ids=SEEN)
def test_what_a_person_can_see_or_open_stays(fragment):
    text = markdown(fragment)
    assert "shown" in text
    assert "secret" not in text


@pytest.mark.parametrize("wrapper", ['<div style="display:none">{}</div>', "<noscript>{}</noscript>"])
def test_a_page_that_waits_for_a_script_is_read(wrapper):
    text = read("<body>" + wrapper.format(f"<h1>Pruning</h1>{paragraphs(3)}<p hidden>secret</p>")).text
    assert "Step 2" in text
    assert "secret" not in text


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_compound_selector_hides_only_what_it_matches(selector):
    page = '<div class="a d" id="b"><script></script><h2>a</h2><p class="c" data-x="y">secret</p></div><p class="c">b'
    assert markdown(f"<style>{selector} {{ display: none }}</style>{page}") == "## a\n\nb"


@pytest.mark.parametrize("hiding", ['style="visibility:hidden;opacity:0"', 'class="invisible"'])
def test_an_article_that_waits_under_its_title_is_read(hiding):
    assert "Step 3" in read(site(f"<h1>Pruning</h1><p>By Ann</p><div {hiding}>{paragraphs(4)}</div>")).text


def test_a_hidden_dialog_is_no_waiting_article():
    assert "Step" not in read(site(f'<h1>Pruning</h1><div class="cookie-terms" hidden>{paragraphs(4)}</div>')).text


def test_a_twin_for_small_screens_is_read_once():
    assert markdown('<div class="md:hidden"><p>a b</p></div><div class="hidden md:block">a b</div>') == "a b"


def test_a_white_font_hides_only_on_white():
    assert (
        markdown('<font color="#FFFFFF">secret</font><div style="background:navy"><font color=white>shown') == "shown"
    )


def test_a_hidden_article_never_replaces_a_short_visible_one():
    assert "secret" not in read(f"<h1>Pruning</h1>{paragraphs(1)}<div hidden><h1>secret</h1>{paragraphs(9)}</div>").text


@pytest.mark.parametrize("unseen", ["\U000e0041\U000e0042", "\u200b\u200d", "\u202e", "\ufe01\ufe02", "&#1;", "\u3164"])
@pytest.mark.parametrize("place", ["a{}b", "<pre>a{}b</pre>", "<code>a{}b</code>", '<img alt="a{}b">', "<title>a{}b"])
def test_invisible_characters_are_left_out(place, unseen):
    assert "ab" in markdown(place.format(unseen))


SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize("text", ["👨\u200d🌾", "❤\ufe0f", "1\ufe0f\u20e3", "درخت\u200cها", "葛\U000e0100", SCOTLAND])
def test_characters_that_shape_their_neighbours_stay(text):
    assert markdown(text) == text


def test_an_emoji_cannot_carry_a_message():
    assert markdown("🍎\ufe0f\ufe01\U000e0105 🏴\U000e0068\U000e0069\U000e007f") == "🍎\ufe0f 🏴"


def test_a_panel_of_a_widget_named_by_its_id_stays():
    assert "Second" in markdown('<div id="tabs"><div>First</div><div style="display:none">Second</div></div>')
