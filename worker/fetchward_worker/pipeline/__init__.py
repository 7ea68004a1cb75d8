"""One request, from its URL to its page: fetch, convert, view."""
