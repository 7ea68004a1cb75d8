"""Runs a page's scripts in a confined browser, whose only way out is the broker."""
