"""Every way in which a fetch fails, and what a model is told about it.

A model's message is a template from `Reason`, filled only with values that were checked first. Addresses, ranges
and the words of servers and libraries go into `detail`, which only the operator's log shows.
"""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto, unique


class ErrorCode(StrEnum):
    INVALID_REQUEST = auto()
    INVALID_URL = auto()
    SCHEME_NOT_ALLOWED = auto()
    USERINFO_NOT_ALLOWED = auto()
    PORT_NOT_ALLOWED = auto()
    IP_LITERAL_NOT_ALLOWED = auto()
    HOST_NOT_ALLOWED = auto()
    HOST_NOT_FETCHABLE = auto()
    INSECURE_REDIRECT = auto()
    TOO_MANY_REDIRECTS = auto()
    DNS_FAILED = auto()
    CONNECT_FAILED = auto()
    TLS_FAILED = auto()
    BAD_RESPONSE = auto()
    HTTP_STATUS = auto()
    MISSING_CONTENT_TYPE = auto()
    UNSUPPORTED_CONTENT_TYPE = auto()
    TOO_LARGE = auto()
    EXTRACTION_FAILED = auto()
    PAGE_CHANGED = auto()
    RENDER_UNAVAILABLE = auto()
    ROBOTS_DISALLOWED = auto()
    URL_NOT_SEEN = auto()
    TOO_MANY_USES = auto()
    TIMEOUT = auto()
    CANCELLED = auto()
    OVERLOADED = auto()
    UNAVAILABLE = auto()
    UNKNOWN_JOB = auto()
    INTERNAL = auto()


class FetchError(Exception):
    """A fetch that failed. `str(error)` tells a model what happened and what to try next."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        retryable: bool = False,
        status: int | None = None,
        body: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, retryable, status)
        self.code = ErrorCode(code)
        self.retryable = retryable
        self.status = status
        self.body = body  # The start of a JSON or plain-text error body: the server's words, and untrusted.
        self.retry_after = retry_after  # Seconds, if the server named a time.
        self.reason: Reason | None = None  # This and `detail` stay in the process that failed.
        self.detail: Mapping[str, object] = {}

    def __str__(self) -> str:
        return str(self.args[1])

    def at_redirect(self) -> "FetchError":
        """This refusal, of a URL that a server chose. Advice to change the URL would mislead, so it is dropped."""
        what = str(self).partition(". ")[0]
        return self._reworded(f"The page redirects to a URL that is refused. {what}. {_ELSEWHERE}")

    def at_localhost(self) -> "FetchError":
        """This refusal, of the machine's own name. No other scheme or port would help, so none is advised."""
        return self._reworded("This is a local address. Only the operator can open one, with `allow_exact`.")

    def _reworded(self, message: str) -> "FetchError":
        error = FetchError(self.code, message)
        error.reason, error.detail = self.reason, self.detail
        return error

    def for_log(self) -> dict[str, object]:
        """What the operator may know and the model may not."""
        return {"code": self.code.value, "reason": self.reason and self.reason.name.lower(), **self.detail}


_ELSEWHERE = "Look for another source."
_LATER = "Try again later."


@unique
class Reason(Enum):
    """A code, a message and, where the same call may succeed later, True."""

    BAD_OPTION = ErrorCode.INVALID_REQUEST, "{problem}. Correct the call and try again."

    URL_UNPARSEABLE = ErrorCode.INVALID_URL, "That is not a valid URL. Give a whole one, such as https://example.com/a."
    URL_TOO_LONG = ErrorCode.INVALID_URL, "The URL is over {limit} characters. Use a shorter one."
    SCHEME = ErrorCode.SCHEME_NOT_ALLOWED, "Only web pages can be fetched. Use a URL that starts with https://."
    PLAIN_HTTP = ErrorCode.SCHEME_NOT_ALLOWED, "Plain http is not allowed. Try https://, without the port."
    NO_HTTPS = (
        ErrorCode.SCHEME_NOT_ALLOWED,
        f"Plain http is not allowed. The URL was tried with https, and that failed. {_ELSEWHERE}",
    )
    USERINFO = ErrorCode.USERINFO_NOT_ALLOWED, "A URL may not hold a user name or password. Try it without them."
    PORT = ErrorCode.PORT_NOT_ALLOWED, "Port {port} is not allowed. Try the URL without a port."
    IP_LITERAL = ErrorCode.IP_LITERAL_NOT_ALLOWED, "A URL may not name an IP address. Use the site's host name."
    HOST_LISTED = ErrorCode.HOST_NOT_ALLOWED, f"The host {{host}} is not allowed here. {_ELSEWHERE}"
    # One wording for a blocked name and a missing one, so that a model cannot map internal names.
    HOST_UNFETCHABLE = (
        ErrorCode.HOST_NOT_FETCHABLE,
        "The host {host} does not exist or is not a public site. Check its spelling, or look for another source.",
    )

    DOWNGRADE = ErrorCode.INSECURE_REDIRECT, f"The redirect leads from https down to plain http. {_ELSEWHERE}"
    NO_HTTPS_AT_REDIRECT = (
        ErrorCode.INSECURE_REDIRECT,
        f"The redirect leads down to plain http. It was tried with https, and that failed. {_ELSEWHERE}",
    )
    REDIRECT_LOOP = ErrorCode.TOO_MANY_REDIRECTS, f"The page redirects more than {{limit}} times. {_ELSEWHERE}"
    COOKIE_LOOP = (
        ErrorCode.TOO_MANY_REDIRECTS,
        f"The page keeps redirecting: the site needs cookies, which this tool never sends. {_ELSEWHERE}",
    )

    DNS = ErrorCode.DNS_FAILED, f"The name {{host}} could not be looked up just now. {_LATER}", True
    CONNECT = ErrorCode.CONNECT_FAILED, f"The connection to {{host}} failed. {_LATER}", True
    PROXY = ErrorCode.CONNECT_FAILED, f"The operator's proxy does not let this tool reach {{host}}. {_ELSEWHERE}"
    TLS = ErrorCode.TLS_FAILED, f"{{host}} has no valid certificate, or no secure connection to offer. {_ELSEWHERE}"
    CUT_SHORT = ErrorCode.BAD_RESPONSE, f"The response ended before it was complete. {_LATER}", True
    MALFORMED = ErrorCode.BAD_RESPONSE, f"The server's response is malformed or badly compressed. {_ELSEWHERE}"

    STATUS = ErrorCode.HTTP_STATUS, f"The server answered {{status}}{{phrase}}. {_ELSEWHERE}"
    STATUS_INVALID = (
        ErrorCode.HTTP_STATUS,
        "The server answered {status}{phrase}. It did not accept the request: correct the URL's path or query.",
    )
    STATUS_MISSING = (
        ErrorCode.HTTP_STATUS,
        "The server answered {status}{phrase}. Check the URL, or try the site's home page.",
    )
    STATUS_FORBIDDEN = (
        ErrorCode.HTTP_STATUS,
        f"The server answered {{status}}{{phrase}}. The page needs a login or refuses automated visitors. {_ELSEWHERE}",
    )
    STATUS_PASSING = (
        ErrorCode.HTTP_STATUS,
        f"The server answered {{status}}{{phrase}}. It is busy or failing. {_LATER}",
        True,
    )
    CHALLENGE = (
        ErrorCode.HTTP_STATUS,
        f"The server answered {{status}}{{phrase}} with a bot challenge: the site wants a browser. {_ELSEWHERE}",
    )
    BOT_WALL = ErrorCode.HTTP_STATUS, f"The server sent a bot challenge, and not the page. {_ELSEWHERE}"

    NO_TYPE = ErrorCode.MISSING_CONTENT_TYPE, f"The server did not say what type of content this is. {_ELSEWHERE}"
    TYPE = ErrorCode.UNSUPPORTED_CONTENT_TYPE, "The content is {type}, which cannot be read. Look for an HTML version."
    BINARY = ErrorCode.UNSUPPORTED_CONTENT_TYPE, f"The file is binary, and of no kind that can be read. {_ELSEWHERE}"
    FORMAT_OFF = (
        ErrorCode.UNSUPPORTED_CONTENT_TYPE,
        "The content is {type}, and reading it is off. Look for an HTML version, or ask the operator to install the "
        "`{extra}` extra and leave the setting `{extra}` on.",
    )
    TOO_LARGE = ErrorCode.TOO_LARGE, "The document is over {limit} bytes, and a part would mislead. Find a smaller one."
    UNPACKS_TOO_LARGE = ErrorCode.TOO_LARGE, "Unpacked, the file is too large to read. Find a smaller one."

    PARSER_DIED = ErrorCode.EXTRACTION_FAILED, "The page could not be converted. Try format=html, or another source."
    TOO_COMPLEX = ErrorCode.EXTRACTION_FAILED, "The page is too complex to convert. Try format=html, or another source."
    PDF_LOCKED = ErrorCode.EXTRACTION_FAILED, f"The PDF is locked with a password. {_ELSEWHERE}"
    PDF_BROKEN = ErrorCode.EXTRACTION_FAILED, f"The PDF is broken and cannot be opened. {_ELSEWHERE}"
    PDF_SCAN = ErrorCode.EXTRACTION_FAILED, f"The PDF holds no text: it is probably a scan. {_ELSEWHERE}"
    DOCUMENT_LOCKED = ErrorCode.EXTRACTION_FAILED, f"The document is locked with a password. {_ELSEWHERE}"
    DOCUMENT_BROKEN = ErrorCode.EXTRACTION_FAILED, f"The document is damaged, or not what it claims to be. {_ELSEWHERE}"
    DOCUMENT_FAILED = ErrorCode.EXTRACTION_FAILED, f"The document is too complex, or cannot be converted. {_ELSEWHERE}"
    BROKEN_GZIP = ErrorCode.EXTRACTION_FAILED, f"The gzip file is damaged. {_ELSEWHERE}"

    PAGE_CHANGED = (
        ErrorCode.PAGE_CHANGED,
        "The page has changed since its earlier part was read. Read it again from the top, or with a query.",
    )
    NO_BROWSER = (
        ErrorCode.RENDER_UNAVAILABLE,
        "Scripts cannot be run here. Fetch the page without `render`, or ask the operator to run `fetchward doctor`.",
    )

    ROBOTS = ErrorCode.ROBOTS_DISALLOWED, f"The robots.txt of {{host}} disallows this page. {_ELSEWHERE}"
    ROBOTS_UNREADABLE = (
        ErrorCode.ROBOTS_DISALLOWED,
        f"The robots.txt of {{host}} could not be read, so its pages are not fetched. {_LATER}",
        True,
    )
    URL_NOT_SEEN = (
        ErrorCode.URL_NOT_SEEN,
        "Only URLs that you were given, or that an earlier page showed, can be fetched. Use one exactly as it stands.",
    )
    TOO_MANY_USES = ErrorCode.TOO_MANY_USES, "All {limit} allowed fetches are used up. Answer with what you have."

    TIMEOUT = ErrorCode.TIMEOUT, "The fetch ran out of time. Try a larger timeout, or another source.", True
    LATE = ErrorCode.TIMEOUT, "Time ran out, in the queue or in the fetch. Allow more, or try again later.", True
    CANCELLED = ErrorCode.CANCELLED, "The fetch was cancelled. Start it again if you still need the page."
    OVERLOADED = ErrorCode.OVERLOADED, f"The fetch service has too much work. {_LATER}", True
    NO_REDIS = ErrorCode.UNAVAILABLE, f"The fetch service's queue (Redis) cannot be reached. {_LATER}", True
    REDIS_REFUSED = ErrorCode.UNAVAILABLE, "Redis refused this client. The operator must check its URL and password."
    NO_WORKER = ErrorCode.UNAVAILABLE, f"The fetch service has no worker running. {_LATER}", True
    UNKNOWN_JOB = ErrorCode.UNKNOWN_JOB, "There is no such job, or its result has expired. Fetch the URL again."
    POISON = ErrorCode.INTERNAL, f"This job was started several times and never ended. {_ELSEWHERE}"
    NO_SANDBOX = ErrorCode.INTERNAL, "No confined parser could be started. The operator should run `fetchward doctor`."
    INTERNAL = ErrorCode.INTERNAL, f"The fetch service failed unexpectedly. {_ELSEWHERE}"

    def __init__(self, code: ErrorCode, template: str, retryable: bool = False) -> None:
        self.code, self.template, self.retryable = code, template, retryable

    def error(self, detail: Mapping[str, object] | None = None, /, **checked: object) -> FetchError:
        """The error for this reason. The model reads `checked`, so none of it may be free text from a server."""
        status = checked.get("status")
        message = self.template.format(**checked)
        error = FetchError(self.code, message, self.retryable, int(status) if isinstance(status, int) else None)
        error.reason, error.detail = self, detail or {}
        return error


# The failures that a confined parser may name. None has a blank that a page could fill.
PARSER_REASONS = frozenset(
    [
        *(Reason.PARSER_DIED, Reason.TOO_COMPLEX, Reason.BOT_WALL, Reason.CUT_SHORT),
        *(Reason.BINARY, Reason.BROKEN_GZIP, Reason.UNPACKS_TOO_LARGE),
        *(Reason.PDF_LOCKED, Reason.PDF_BROKEN, Reason.PDF_SCAN),
        *(Reason.DOCUMENT_LOCKED, Reason.DOCUMENT_BROKEN, Reason.DOCUMENT_FAILED),
    ]
)
