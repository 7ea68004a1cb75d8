"""A visit to a Flower on loopback."""

from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection


def flower_page(port, path, login, method="GET"):
    """The status and the text, or a status of None while nothing answers. `login` is `user:password`, or None."""
    headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
    except ConnectionError:
        return None, ""
