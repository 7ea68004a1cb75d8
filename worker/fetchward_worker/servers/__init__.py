"""`web_fetch` for programs that are not Python."""
