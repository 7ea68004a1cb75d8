"""Tells a page's main content from its boilerplate."""
