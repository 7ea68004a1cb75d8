"""Bot walls: the challenge or refusal that a site's guard sends in place of the page, often with status 200."""

from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.tree import Element, first

_MAX_ELEMENTS = 400
_MAX_TEXT = 2500  # Characters. Anubis explains itself at some length.
_MAX_TITLED_TEXT = 600  # A title is weaker evidence, since a real page may have the same one.

# What only the wall itself has. The pages behind it carry the guard's other scripts, so those prove nothing.
_MARKS = etree.XPath(
    " or ".join(
        [
            "//iframe[contains(@src, '_Incapsula_Resource')]",  # Imperva's refusal, and then its blank challenge.
            "(//script[contains(@src, '_Incapsula_Resource')] and not(//body//*[not(self::script)])"
            " and not(//title | //body/text()[normalize-space()]))",
            "//script[@id = 'anubis_challenge' or contains(@src, '/cmd/anubis/static/js/main')]",
            "//script[contains(., '_cf_chl_opt') or contains(@src, '/orchestrate/chl_page/')]",  # Cloudflare.
            "//*[@id = 'cf-error-details' or contains(@class, 'cf-browser-verification')]",
            "//*[self::script or self::iframe][contains(@src, '.captcha-delivery.com/')]",  # DataDome.
            "//*[@id = 'px-captcha']",  # HUMAN, formerly PerimeterX.
            "//*[@id = 'sec-if-cpt-container'] or //meta[contains(@content, 'bm-verify=')]",  # Akamai.
            "//script[contains(., 'window.gokuProps')]",  # AWS WAF.
            "//script[contains(., 'sucuri_cloudproxy_js')]",
            "//meta[contains(@content, '/.well-known/sgcaptcha/')]",  # SiteGround.
        ]
    )
)
_TITLES = {
    "attention required! | cloudflare",
    "client challenge",  # Fastly.
    "ddos-guard",
    "just a moment...",  # Cloudflare.
    "making sure you're not a bot!",  # Anubis.
    "one moment, please...",  # Imunify360.
    "pardon our interruption",  # Imperva.
    "radware bot manager captcha",
    "request rejected",  # F5.
    "vercel security checkpoint",
}
_TEXT = etree.XPath(
    "//text()[not(ancestor::script | ancestor::style | ancestor::title | ancestor::svg)]", smart_strings=False
)


def is_bot_wall(root: Element) -> bool:
    """Whether a page that has not been cleaned is small, and has the marks of a known wall."""
    if next(islice(root.iter(), _MAX_ELEMENTS, None), None) is not None:
        return False
    title = first(root, "title")
    if _MARKS(root):
        most = _MAX_TEXT
    elif title is not None and (title.text or "").strip().lower().replace("…", "...") in _TITLES:
        most = _MAX_TITLED_TEXT
    else:
        return False
    return len(" ".join("".join(_TEXT(root)).split(maxsplit=most))) < most
