"""Pages and failures as HTTP responses."""

import math
from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from fetchward import wire
from fetchward.page import Page
from fetchward_policy import ErrorCode, FetchError
from fetchward_worker.servers.backend import TeamLimitError

CODES_BY_STATUS = {
    400: [ErrorCode.INVALID_REQUEST, ErrorCode.INVALID_URL],
    403: [
        ErrorCode.SCHEME_NOT_ALLOWED,
        ErrorCode.USERINFO_NOT_ALLOWED,
        ErrorCode.PORT_NOT_ALLOWED,
        ErrorCode.IP_LITERAL_NOT_ALLOWED,
        ErrorCode.HOST_NOT_ALLOWED,
        ErrorCode.HOST_NOT_FETCHABLE,
        ErrorCode.INSECURE_REDIRECT,
        ErrorCode.ROBOTS_DISALLOWED,
        ErrorCode.URL_NOT_SEEN,
        ErrorCode.TOO_MANY_USES,
    ],
    404: [ErrorCode.UNKNOWN_JOB],
    409: [ErrorCode.PAGE_CHANGED, ErrorCode.CANCELLED],
    422: [ErrorCode.UNSUPPORTED_CONTENT_TYPE, ErrorCode.TOO_LARGE],
    502: [
        ErrorCode.TOO_MANY_REDIRECTS,
        ErrorCode.DNS_FAILED,
        ErrorCode.CONNECT_FAILED,
        ErrorCode.TLS_FAILED,
        ErrorCode.BAD_RESPONSE,
        ErrorCode.HTTP_STATUS,
        ErrorCode.MISSING_CONTENT_TYPE,
        ErrorCode.EXTRACTION_FAILED,
    ],
    503: [ErrorCode.OVERLOADED, ErrorCode.UNAVAILABLE, ErrorCode.RENDER_UNAVAILABLE, ErrorCode.INTERNAL],
    504: [ErrorCode.TIMEOUT],
}
_STATUSES = {code: status for status, codes in CODES_BY_STATUS.items() for code in codes}
# Pages are untrusted, and each is for one team: no browser is to run one, and no proxy to keep one.
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, {**_HEADERS, **(headers or {})}, "application/json")


def page_response(page: Page) -> Response:
    return json_response({"text": page.text(show_version=True), **wire.outcome_fields(page)})


def failure_response(
    error: FetchError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or (429 if isinstance(error, TeamLimitError) else _STATUSES[error.code])
    retry = {} if error.retry_after is None else {"Retry-After": str(math.ceil(error.retry_after))}
    return json_response(wire.outcome_fields(error), status, {**retry, **(headers or {})})


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """For a request that is wrong as HTTP, before it is a call."""
    return failure_response(FetchError(ErrorCode.INVALID_REQUEST, message), status, headers)
